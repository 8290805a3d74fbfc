import os

import pytest

from gpu_conformance.report import evidence


@pytest.fixture
def show(make_case, tmp_path):
    (tmp_path / "run").mkdir()
    return lambda file, limit=1000: evidence.excerpts(make_case(evidence={"Log": file}), tmp_path / "run", limit)[0]


def test_a_long_file_keeps_its_start_and_its_end(show, tmp_path):
    (tmp_path / "run/log").write_text("".join(f"line {number}\n" for number in range(10_000)))
    excerpt = show("log")
    assert excerpt.text.startswith("line 0\n")
    assert excerpt.text.endswith("line 9999\n")
    assert len(excerpt.text) <= 1010
    assert excerpt.note == "the start and the end of 98,890 bytes"


def test_a_cut_through_a_key_shows_none_of_it(show, tmp_path):
    key = "-----BEGIN PRIVATE KEY-----\n" + "c2VjcmV0\n" * 500 + "-----END PRIVATE KEY-----\n"
    (tmp_path / "run/log").write_text(f"before\n{key}after\n")
    assert show("log").text.split() == ["before", "<redacted>", "[...]", "after"]


def test_only_plain_files_of_the_report_folder_are_shown(show, tmp_path):
    (tmp_path / "private").write_text("mine")
    (tmp_path / "run/.env").write_text("mine")
    (tmp_path / "run/link").symlink_to(tmp_path / "private")
    (tmp_path / "run/loop").symlink_to("loop")
    os.mkfifo(tmp_path / "run/pipe")
    for file in ("../private", str(tmp_path / "private"), ".env", "link", "loop", "pipe", "gone", "x" * 5000):
        excerpt = show(file)
        assert (excerpt.text, excerpt.note[:9]) == ("", "not shown"), file


def test_many_files_share_the_budget_of_a_page():
    assert evidence.bytes_per_file(1) == evidence.FILE_BYTES
    assert 0 < evidence.bytes_per_file(1000) * 1000 <= evidence.PAGE_BYTES
