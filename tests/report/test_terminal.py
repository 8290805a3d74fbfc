import subprocess
import sys

import pytest

from gpu_conformance.report.terminal import summary


def test_the_table_has_a_row_for_each_component(sample):
    rows = [" ".join(line.split()) for line in summary(sample, 80, False).splitlines()]
    assert set(rows[3]) == {"-"}
    assert rows[4:8] == [
        "kubernetes v1.34.1 official conformant 1 0 1 0",
        "kai v0.16.9 go-module not-conformant 1 1 1 0",
        "kueue v0.17.8 supplied partial 1 1 0 1",
        "hami v2.7.0 none not-tested 0 0 0 0",
    ]


@pytest.mark.parametrize(
    "expected",
    [
        "kai: 1 case outside the verdict; simulated: reservation pods",
        "Not tested\n  hami: no registry answers; set a mirror",
        "Did not run\n  needs a real kubelet\n    DEV-001-kubernetes, DEV-001-kai",
        "deselected or never reached\n    kueue: 2",
        "Known defects seen\n  GANG-002-kai (MUST): SAMPLE-1 binds pods one at a time",
        "Failed\n  QUOTA-002-kueue (SHOULD): no reason shown",
        "broke\n  the API server went away\n    QUOTA-001-kueue",
        "the run was interrupted",
    ],
)
def test_the_summary_tells_what_the_table_cannot(sample, expected):
    assert expected in summary(sample, 100, False)


def test_a_clean_run_ends_with_its_table(make_run, make_case):
    assert summary(make_run(make_case()), 80, False).splitlines()[-1].startswith("kai ")


def test_a_component_whose_cases_all_broke_says_why_it_is_not_tested(make_run, make_case):
    assert "kai: none of the cases that count ran" in summary(make_run(make_case(status="other")), 80, False)


@pytest.mark.parametrize("width", [40, 60, 120])
def test_lines_fit_the_width(sample, width, monkeypatch):
    monkeypatch.setenv("TERM", "dumb")
    assert max(map(len, summary(sample, width, False).splitlines())) <= width


def test_only_the_caller_decides_on_colour(sample, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert "\x1b" not in summary(sample, 80, False)
    assert "\x1b[1;31mnot-conformant" in summary(sample, 80, True)


def test_rich_markup_stays_text(make_run, make_case):
    text = "[/red]:smile:[b]"
    assert summary(make_run(make_case(status="failed", component=text, message=text)), 120, False).count(text) == 3


def test_importing_the_summary_does_not_import_rich():
    code = "import sys, gpu_conformance.report.terminal; print('rich' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
