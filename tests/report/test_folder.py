"""A report folder may be the user's project."""

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.plugin.results import report_refusal
from gpu_conformance.qualify import outputs
from gpu_conformance.qualify.decision import decision_on
from gpu_conformance.report import files
from gpu_conformance.report.folder import PREVIOUS, QUALIFICATION_FILES, RUN_FILES, ReportFolder

OF_ALLURE = "allure-results/{}-0000-0000-0000-000000000000-result.json"
THEIRS = ["evidence/audit/notes.txt", "evidence/A-1-kai/mine.txt", OF_ALLURE.format("0" * 8), "README.md"]


def put(folder, *names, text="mine"):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return sorted(str(path.relative_to(folder)) for path in folder.rglob("*") if path.is_file())


def test_only_what_an_earlier_run_wrote_is_removed(tmp_path, sample):
    put(tmp_path, *THEIRS)
    folder = ReportFolder(tmp_path)
    with folder.claimed():
        folder.add(f"{folder.place_for_evidence('A-1-kai')}/mine.txt", b"ours")
        folder.add(OF_ALLURE.format("1" * 8), b"{}")
        files.write(sample, tmp_path)

    with folder.claimed():
        folder.discard_previous()
        assert contents(tmp_path) == sorted(THEIRS)
    assert sorted(path.name for path in (tmp_path / "evidence").iterdir()) == ["A-1-kai", "audit"]
    assert {(tmp_path / name).read_text() for name in THEIRS} == {"mine"}


@pytest.mark.parametrize("name", RUN_FILES)
def test_a_file_of_someone_else_is_not_overwritten(tmp_path, sample, name):
    files.write(sample, tmp_path)
    put(tmp_path, name)
    before = contents(tmp_path)

    with pytest.raises(BadInput, match=f"holds {name}, which .* did not write"), ReportFolder(tmp_path).claimed():
        pass

    assert contents(tmp_path) == before


def test_a_list_from_elsewhere_removes_nothing_but_evidence(tmp_path):
    put(tmp_path, "outside", "reports/inside", "reports/evidence/x")
    put(tmp_path, "reports/.gpu-conformance-files", text=f"inside\nevidence/../../outside\n{tmp_path}/outside\n")

    with ReportFolder(tmp_path / "reports").claimed():
        assert contents(tmp_path) == ["outside", "reports/evidence/x", "reports/inside"]


def test_a_parameter_cannot_lead_evidence_out_of_the_folder(tmp_path):
    assert ReportFolder(tmp_path).place_for_evidence("A-1-kai-../../x y") == "evidence/A-1-kai-.._.._x_y"


def test_a_file_in_the_place_of_the_evidence_folder_is_named(tmp_path):
    put(tmp_path, "evidence")

    with pytest.raises(BadInput, match="cannot be written: Not a directory"):
        ReportFolder(tmp_path).place_for_evidence("A-1-kai")


def test_commands_that_never_start_keep_the_last_report_with_its_evidence(tmp_path, sample):
    ReportFolder(tmp_path).add("evidence/GANG-002-kai/events.txt", b"what happened")
    files.write(sample, tmp_path)
    before = {name: (tmp_path / name).read_bytes() for name in contents(tmp_path)}

    for cause in ("a typo", "another typo"):
        report_refusal(tmp_path, "auto", cause)

    assert {name: (tmp_path / PREVIOUS / name).read_bytes() for name in before} == before
    assert "INCOMPLETE" in (tmp_path / "summary.md").read_text()
    assert not (tmp_path / "evidence").exists()


def test_a_folder_holds_the_result_of_one_command(tmp_path, sample):
    folder = ReportFolder(tmp_path)
    files.write(sample, tmp_path)

    with folder.claimed(QUALIFICATION_FILES):
        outputs.write(decision_on(sample, sample, [], {}), [], tmp_path)
        folder.discard_previous()
        assert contents(tmp_path) == sorted(QUALIFICATION_FILES)
        files.write(sample, tmp_path / "candidate-rerun-2")
    with folder.claimed():
        folder.discard_previous()
        assert contents(tmp_path) == []


def test_the_users_own_runs_in_subfolders_stay(tmp_path, sample):
    for name in (".", "baseline", "all"):
        files.write(sample, tmp_path / name)

    with ReportFolder(tmp_path).claimed():
        assert all((tmp_path / name / "report.json").exists() for name in ("baseline", "all"))
