import json
import re

import pytest

from gpu_conformance.errors import BadInput
from gpu_conformance.report import changelist, ctrf, page
from gpu_conformance.report.comparison import KINDS, compare
from gpu_conformance.report.terminal import summary


@pytest.fixture
def measured(make_run, make_case):
    def build(nodes=100, **rates):
        figures = {name: {"nodes": nodes, "pods_bound_per_second": rate} for name, rate in rates.items()}
        return make_run(
            *(make_case("SCALE-001", component=name, measurements=values) for name, values in figures.items())
        )

    return build


def rows(comparison):
    return [" ".join(line.split()) for line in changelist.as_table(comparison, 120, False).splitlines()]


def test_figures_survive_report_json(measured, tmp_path):
    (tmp_path / "report.json").write_text(ctrf.render(run := measured(kai=12.5)))
    assert ctrf.read(tmp_path / "report.json") == run


@pytest.mark.parametrize("figure", ['"fast"', "NaN", "[1]"])
def test_a_figure_that_is_no_number_is_bad_input(measured, tmp_path, figure):
    (tmp_path / "report.json").write_text(ctrf.render(measured(kai=12.5)).replace("12.5", figure))
    with pytest.raises(BadInput):
        ctrf.read(tmp_path / "report.json")


def test_bars_are_in_proportion(measured, tmp_path):
    html = page.for_run(measured(kai=50, kueue=200, volcano=0), tmp_path)
    assert re.findall(r'<rect width="([\d.]+)%"', html) == ["25.0", "100.0", "0.0"]
    assert "100 nodes" in html


def test_a_run_without_figures_shows_none(sample, tmp_path):
    assert "Measurements" not in page.for_run(sample, tmp_path) + changelist.as_markdown(compare(sample, sample))


def test_summary_lists_figures_known_or_not(make_run, make_case):
    text = summary(make_run(make_case(measurements={"gpu_share_in_use": 0.9875, "watts": 1234.5})), 100, False)
    assert "GPUs in use under a backlog: 98.8%" in text
    assert "watts: 1,234" in text


def test_compare_shows_the_change_and_blocks_nothing(measured, tmp_path):
    comparison = compare(measured(kai=80, kueue=0), measured(kai=60, kueue=5, volcano=7))

    assert "SCALE-001-kai Pods bound per second 80 60 -25.0%" in rows(comparison)
    assert "SCALE-001-kueue Pods bound per second 0 5" in rows(comparison)
    assert "SCALE-001-volcano Pods bound per second - 7" in rows(comparison)
    assert "`-25.0%`" in changelist.as_markdown(comparison)
    assert "(-25.0%)" in page.for_comparison(comparison, tmp_path, tmp_path)
    assert tuple(json.loads(changelist.as_json(comparison))) == KINDS
    assert not comparison.blockers


def test_figures_of_different_sizes_get_no_percentage(measured):
    comparison = compare(measured(kai=80), measured(nodes=1000, kai=60))

    assert "SCALE-001-kai Pods bound per second 80 60 sizes differ" in rows(comparison)
    assert comparison.warnings == ("SCALE-001-kai was measured at different sizes: 100 nodes; then 1,000 nodes",)
