"""`gpu-conformance diagnose` on files, folders and archives."""

import gzip
import io
import json
import tarfile
import zipfile

import pytest
from diagnose_texts import POD_TABLE, query, table

from gpu_conformance.cli.main import main
from gpu_conformance.diagnose import limits

BUNDLE = {
    "gather/gpu_operand_pods.status": POD_TABLE.encode(),
    "gather/gpu_device_usage_n1.log": f"# nvidia-smi output from n1\n{table()}".encode(),
    "gather/nvidia-bug-report_n2.log.gz": gzip.compress(query([3]).encode()),
    "gather/version": b"NVIDIA GPU Operator\n",
}


def tar(members, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, data in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(data)
            archive.addfile(info, io.BytesIO(data))
    return packed.getvalue()


def zipped(members):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return packed.getvalue()


@pytest.fixture
def diagnose(tmp_path, monkeypatch, capsys):
    """Writes the files and runs the command. Returns the exit code, and the findings or else the error."""
    monkeypatch.chdir(tmp_path)

    def run(files, *arguments):
        for name, data in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_bytes(data)
        code = main(["diagnose", "--json", *(arguments or files)])
        output = capsys.readouterr()
        return code, output.err if code == 2 else json.loads(output.out)["findings"]

    return run


def gist(findings):
    return [(finding["code"], finding["severity"], finding["evidence"]) for finding in findings]


def test_a_must_gather_folder(diagnose):
    code, findings = diagnose(BUNDLE, "gather")
    assert code == 1
    assert [finding["code"] for finding in findings] == ["gpu-missing", "validator-stuck", "input-skipped"]
    assert findings[0]["subject"] == "Node n2"
    assert findings[0]["next_step"]


@pytest.mark.parametrize(
    "archive",
    [
        tar(BUNDLE),
        tar(BUNDLE, "w"),
        tar(BUNDLE, "w:xz"),
        tar(BUNDLE, "w:bz2"),
        zipped(BUNDLE),
        zipped({"a": tar(BUNDLE)}),
    ],
    ids=["tar.gz", "tar", "tar.xz", "tar.bz2", "zip", "tar in zip"],
)
def test_an_archive_reads_like_its_folder_whatever_its_name(diagnose, archive):
    assert gist(diagnose({"attachment": archive})[1]) == gist(diagnose(BUNDLE, "gather")[1])


def test_an_archive_cut_short_is_used_as_far_as_it_goes(diagnose):
    whole = tar(BUNDLE | {"gather/last": bytes(range(256)) * 400}, "w")
    _, findings = diagnose({"cut.tar": whole[:-50_000]})
    assert {"gpu-missing", "input-incomplete"} <= {finding["code"] for finding in findings}


@pytest.mark.parametrize("pack", [tar, zipped])
def test_an_archive_writes_nothing(diagnose, tmp_path, pack):
    members = {f"../{tmp_path.name}/escaped": query().encode(), str(tmp_path / "absolute"): query().encode()}
    assert diagnose({"bundle": pack(members)}) == (0, [])
    assert [path.name for path in tmp_path.iterdir()] == ["bundle"]


def test_a_link_in_a_folder_is_not_followed(diagnose, tmp_path):
    diagnose({"gather/n1": query().encode(), "private": query([1]).encode()})
    (tmp_path / "gather" / "n2").symlink_to(tmp_path / "private")
    assert [finding["code"] for finding in diagnose({}, "gather")[1]] == ["input-skipped"]


def test_a_saved_snapshot_gives_the_same_findings(diagnose):
    assert diagnose(BUNDLE, "gather", "--save", "saved.json") == diagnose({}, "saved.json")


def test_a_missing_file_is_named_and_the_rest_is_used(diagnose):
    code, (finding,) = diagnose({"n1": query().encode()}, "n1", "gone.txt")
    assert (code, finding["code"], finding["subject"]) == (0, "input-incomplete", "gone.txt")


def test_nothing_readable_exits_2(diagnose):
    code, error = diagnose({"notes.txt": b""})
    assert code == 2
    assert "notes.txt: it is empty. Paste `kubectl describe`" in error


@pytest.mark.parametrize(
    ("lowered", "data", "words"),
    [
        ({"FILE_BYTES": 1000}, b"x" * 1001, "for one file"),
        ({"FILE_BYTES": 1000}, gzip.compress(b"x" * 1001), "for one file"),
        ({"TOTAL_BYTES": 1000}, tar(dict.fromkeys("ab", b"x" * 600)), "in all"),
        ({"FILES": 3}, tar(BUNDLE), "more files"),
        ({"EXPANSION_FREE_BYTES": 1000}, zipped({"a": b"x" * 3_000_000}), "times its size"),
        ({"EXPANSION_FREE_BYTES": 1000}, tar({"a": b"x" * 3_000_000}), "times its size"),
        ({}, tar({"a": tar({"b": tar({"c": tar({"d": tar(BUNDLE)})})})}), "nested deeper"),
    ],
    ids=["file", "gzip", "total", "count", "zip ratio", "tar ratio", "depth"],
)
def test_input_past_a_limit_is_refused(diagnose, monkeypatch, lowered, data, words):
    for name, value in lowered.items():
        monkeypatch.setattr(limits, name, value)
    code, error = diagnose({"input": data})
    assert code == 2
    assert words in error


def test_a_broken_kubeconfig_is_not_quoted(diagnose):
    code, error = diagnose({"config": b"users:\n- user: {client-key-data: s3cr3t\n"}, "--kubeconfig", "config")
    assert code == 2
    assert "kubeconfig" in error
    assert "s3cr3t" not in error


@pytest.mark.parametrize("arguments", [[], ["file", "--context", "prod"], ["file", "--save", "file"]])
def test_unclear_arguments_are_refused(arguments):
    with pytest.raises(SystemExit, match="2"):
        main(["diagnose", *arguments])


def test_text_says_what_was_read(tmp_path, capsys):
    (tmp_path / "n1").write_text(query())
    assert main(["diagnose", str(tmp_path / "n1")]) == 0
    assert "GPUs in nvidia-smi: 8" in capsys.readouterr().out
