import json
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from gpu_conformance.cli.main import main
from gpu_conformance.report import changelist, ctrf
from gpu_conformance.report.comparison import compare


@pytest.fixture
def reports(make_run, make_case, tmp_path, monkeypatch):
    """The folders `old` and `new`, which differ in all five ways."""
    old = make_run(
        make_case("A-1"),
        make_case("A-2", "failed", message="leaked", evidence={"Log": "log.txt"}),
        make_case("A-3", "failed"),
        make_case("A-4"),
        make_case("A-6"),
    )
    new = make_run(
        make_case("A-1", "failed", message="[red]stuck token=hunter2hunter2", evidence={"Log": "log.txt"}),
        make_case("A-2"),
        make_case("A-3", "failed"),
        make_case("A-5"),
        make_case("A-6"),
        target="kind",
    )
    for name, run in (("old", old), ("new", new)):
        (tmp_path / name).mkdir()
        (tmp_path / name / "report.json").write_text(ctrf.render(run))
        (tmp_path / name / "log.txt").write_text(f"a line of the {name} log")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "100")
    return tmp_path


def test_a_regression_is_listed_and_exits_1(reports, capsys):
    assert main(["compare", "old/report.json", "new/report.json"]) == 1
    out, err = capsys.readouterr()
    rows = [" ".join(line.split()) for line in out.splitlines()]
    assert "A-1-kai MUST passed -> failed [red]stuck token=<redacted>" in rows
    assert "A-2-kai MUST failed -> passed was: leaked" in rows
    assert rows[-1] == "1 regression, and 1 MUST case no longer run."
    assert err == "warning: the runs differ in target: embedded, then kind\n"


def test_a_report_against_itself_exits_0_unless_its_run_broke(saved_report, capsys):
    whole = str(Path(__file__).parents[1] / "released" / "09f3cf8")

    assert main(["compare", whole, whole]) == 0
    assert capsys.readouterr().out.endswith("No regressions.\n")
    assert main(["compare", str(saved_report), str(saved_report)]) == 1
    assert capsys.readouterr().out.endswith("No regressions, but the evidence is incomplete.\n")


def test_json_is_the_five_lists_and_nothing_else(reports, capsys):
    assert main(["compare", "old", "new", "--json"]) == 1
    lists = json.loads(capsys.readouterr().out)
    assert {kind: [entry["id"] for entry in entries] for kind, entries in lists.items()} == {
        "regressed": ["A-1"],
        "fixed": ["A-2"],
        "still_failing": ["A-3"],
        "no_longer_run": ["A-4"],
        "new": ["A-5"],
    }
    assert lists["no_longer_run"][0].items() >= {"name": "A-4-kai", "old": "passed", "new": None}.items()


def test_markdown_and_the_page_are_written(reports):
    assert main(["compare", "old", "new", "--markdown", "out/pr.md", "--html", "out/index.html"]) == 1
    markdown, html = (reports / "out/pr.md").read_text(), (reports / "out/index.html").read_text()
    assert "### Regressed (1)" in markdown
    assert "differ in target" in markdown
    assert html.index("a line of the new log") < html.index("a line of the old log")
    assert "hunter2" not in markdown + html


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["old", "gone.json"], "gone.json: cannot be read"),
        (["old/log.txt", "new"], "old/log.txt: not a gpu-conformance report"),
        (["old", "new", "--html", "new"], "new: cannot be written"),
        (["old", "new", "--markdown", "new/../old/report.json"], "would overwrite a report"),
        (["old", "new", "--markdown", "x", "--html", "x"], "would overwrite the Markdown"),
    ],
)
def test_bad_input_is_one_line_and_exits_2(reports, capsys, arguments, complaint):
    assert main(["compare", *arguments]) == 2
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert complaint in err


@pytest.mark.parametrize("text", ["a | b", "a \\| b", "`x` ``y", "<img src=x> ![a](b) @team #1 **c**", "end\\"])
def test_markup_stays_text_in_markdown(make_run, make_case, text):
    comparison = compare(make_run(make_case()), make_run(make_case(status="failed", message=text)))
    tokens = MarkdownIt("commonmark").enable("table").parse(changelist.as_markdown(comparison))
    last_cell = [token for token in tokens if token.type == "inline"][-1]
    assert [(part.type, part.content) for part in last_cell.children] == [("code_inline", text)]


def test_markdown_fits_in_a_comment(make_run, make_case):
    old = make_run(*(make_case(f"A-{number}") for number in range(300)))
    new = make_run(*(make_case(f"A-{number}", "failed", message="long " * 99) for number in range(300)))
    markdown = changelist.as_markdown(compare(old, new))
    assert len(markdown) < 65_536 / 5
    assert f"And {300 - markdown.count('passed -> failed')} more" in markdown
