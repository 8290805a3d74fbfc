import json
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.adapter.registry import known_defects
from gpu_conformance.model.results import NOT_INSTALLED, ComponentInfo, KnownDefect, Waiver
from gpu_conformance.profiles import PROFILES
from gpu_conformance.report import ctrf, markdown, page
from gpu_conformance.report.overview import first_line
from gpu_conformance.report.terminal import summary

MISREPORT = KnownDefect("KAI-1", "A.", component="kai", severity="misreports", fixed_in="v0.9.0")
LEAK = replace(MISREPORT, id="KAI-2", severity="leaks-or-over-commits", fixed_in="v0.19.0")
LOSS = KnownDefect("MPI-1", "B.", False, "", "mpi-operator", "loses-work", "MPIJobs", "Do not preempt them.")


def actions(run):
    return [tuple(action.values()) for action in json.loads(ctrf.render(run))["results"]["extra"]["actions"]]


@pytest.fixture
def known(make_case):
    return lambda name, defect, **more: make_case(name, "failed", known_defect=defect, excused=True, **more)


def test_new_failures_lead_and_the_fixes_of_a_component_are_one_upgrade(make_run, make_case, known):
    run = make_run(
        known("A-1", MISREPORT),
        known("A-2", LEAK),
        known("A-3", LOSS, component="kueue"),
        known("A-4", replace(LOSS, id="MPI-2"), waiver=Waiver("A-4*", "we know")),
        make_case("A-5", "other", message="etcd stalled"),
        make_case("A-6", "failed", message="Expected: it runs.\nSeen after 1 s: it waits."),
    )

    assert actions(run) == [
        ("new-failure", "Look into A-6-kai. Expected: it runs. Seen after 1 s: it waits.", ["A-6-kai"]),
        ("not-shown", "Repeat A-5-kai once this is fixed: etcd stalled", ["A-5-kai"]),
        ("loses-work", "mpi-operator, with MPIJobs: Do not preempt them. (MPI-1)", ["A-3-kueue"]),
        ("leaks-or-over-commits", "Upgrade kai to v0.19.0: fixes 2 known defects.", ["A-1-kai", "A-2-kai"]),
    ]


def test_every_output_gives_the_action_before_the_table(make_run, known, tmp_path):
    run = make_run(known("A-1", LEAK, profile="sharing"))

    for text in (
        summary(run, 100, False),
        markdown.render(run),
        page.for_run(run, tmp_path).partition("<body>")[2],
    ):
        assert text.index("Upgrade kai to v0.19.0") < text.index("sharing")


def test_a_component_that_a_cluster_lacks_is_no_advice(make_run, make_case):
    components = {name: ComponentInfo("", "none", absent=f"{name} {NOT_INSTALLED}") for name in ("hami", "volcano")}
    run = make_run(make_case(), components=components)

    assert actions(run) == []
    assert "Not installed in the cluster: hami, volcano" in summary(run, 100, False)


@pytest.mark.parametrize("width", [80, 120])
@pytest.mark.parametrize("profiles", [["core", "invalid-input"], list(PROFILES)])
def test_every_known_defect_at_once_fits_the_screen_in_whole_sentences(make_run, make_case, known, width, profiles):
    cases = [
        known(f"A-{n}", defect.as_reported(), component=defect.component, profile=profiles[n % len(profiles)])
        for n, defect in enumerate(known_defects())
    ]
    new = [make_case(f"B-{n}", "failed", message="It did not hold. " * 40) for n in range(30)]

    text = summary(make_run(*cases, *new, notes=("A note.",) * 20), width, False)

    assert len(text.splitlines()) <= 36
    assert "..." not in text
    assert text.index("New failures") < text.index("Upgrade ")


@settings(derandomize=True, database=None)
@given(
    st.lists(st.text("ab ", min_size=1, max_size=50).map(lambda words: f"x{words}y."), min_size=1), st.integers(20, 99)
)
def test_a_shortened_line_ends_with_a_whole_sentence(sentences, limit):
    assert first_line(" ".join(sentences), limit) in [
        " ".join(sentences[: count + 1]) for count in range(len(sentences))
    ]
