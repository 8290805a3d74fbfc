from html.parser import HTMLParser

import pytest

from gpu_conformance.model.results import ComponentInfo, Hold, KnownDefect, Mark, Timeline
from gpu_conformance.report import page
from gpu_conformance.report.comparison import compare


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.elements, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.elements.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def values(self, attribute):
        return [attrs[attribute] for _, attrs in self.elements if attribute in attrs]


def test_verdicts_come_first_then_the_matrix_then_each_failure(sample, tmp_path):
    events = tmp_path / "evidence/GANG-002-kai/events.txt"
    events.parent.mkdir(parents=True)
    events.write_text("FailedScheduling gang-2")
    text = Parsed(page.for_run(sample, tmp_path).partition("<body>")[2]).text
    in_order = [
        *("was interrupted", "not-conformant", "v0.16.9", "Simulated: reservation pods", "no registry answers"),
        *("Checks", "ALLOC-001", "Failures", "GANG-002-kai", "A gang MUST", "2 of 4 pods hold GPUs", "SAMPLE-1"),
        *("gang-2 is pending", "Violation:", "FailedScheduling gang-2", "gpu-conformance run --stack kai"),
        *("Did not run", "needs a real kubelet"),
    ]
    for part in in_order:
        assert part in text
        text = text.partition(part)[2]


def test_the_page_loads_nothing_and_its_links_lead_to_the_failures(sample, tmp_path):
    parsed = Parsed(page.for_run(sample, tmp_path))
    anchors = [f"#{attrs['id']}" for tag, attrs in parsed.elements if tag == "article"]
    assert len(anchors) == 3
    links, places = set(parsed.values("href")), {f"#{name}" for name in parsed.values("id")}
    assert set(anchors) <= links
    assert links - places == {"data:,", "https://example.com/1"}
    assert parsed.values("src") == []


def test_the_matrix_of_a_comparison_shows_each_change(make_run, make_case, tmp_path):
    old = make_run(make_case("A-1"), make_case("A-2", "failed"), make_case("A-3", component="hami"), make_case("A-4"))
    new = make_run(make_case("A-1", "failed"), make_case("A-2"), make_case("A-4"), make_case("A-5"))
    parsed = Parsed(page.for_comparison(compare(old, new), tmp_path, tmp_path))
    assert parsed.values("data-result") == ["regressed", "fixed", "no longer run", "unchanged", "new"]
    assert set(parsed.values("data-result")) <= set(parsed.values("value"))


@pytest.mark.parametrize("kind", ["run", "comparison"])
def test_text_from_the_cluster_stays_text(make_run, make_case, tmp_path, kind):
    text = "javascript:\"'></title></pre></svg><marquee onstart=x>{{ 6 * 7 }}"
    (tmp_path / "log").write_text(text)
    texts = dict.fromkeys(("component", "subject", "requirement", "message", "trace", "rerun"), text)
    failed = make_case(
        text,
        "failed",
        **texts,
        diagnosis=(text,),
        evidence={text: "log", "Missing": text},
        known_defect=KnownDefect(text, text, link=text),
        timeline=Timeline(1, {text: 1}, (Hold(text, text, 1, 0),), (Mark(0, "fault", text),)),
    )
    components = {text: ComponentInfo(text, text, text, (text,), text)}
    run = make_run(failed, make_case(status="skipped", **texts), components=components, target=text, problems=(text,))
    comparison = compare(make_run(make_case(**texts)), run)
    parsed = Parsed(
        page.for_run(run, tmp_path) if kind == "run" else page.for_comparison(comparison, tmp_path, tmp_path)
    )
    assert text in parsed.text
    assert "marquee" not in {tag for tag, _ in parsed.elements}
    assert parsed.values("onstart") == []
    assert text not in parsed.values("href")


def test_cncf_requirements_show_their_results_and_those_that_were_not_tested(make_case, make_run, tmp_path):
    run = make_run(
        make_case("DRA-001", supports="dra_support"),
        make_case("DRA-002", "failed", supports="dra_support"),
        make_case("GANG-001", "skipped", supports="gang_scheduling"),
        make_case("GPU-006", supports="accelerator_metrics", counts=False),
    )

    tested, _, untested = Parsed(page.for_run(run, tmp_path)).text.partition("Not tested:")

    assert "dra_support: 1 passed, 1 failed" in tested
    assert [name for name in ("gang_scheduling", "accelerator_metrics", "ai_inference") if name not in untested] == []
