"""The release before each default stays supported. Each compiles for minutes, so CI has no time for these."""

import pytest

from gpu_conformance.adapter.registry import adapters


@pytest.mark.by_hand
@pytest.mark.parametrize("name", ["kubernetes", "kueue", "kai", "volcano", "jobset", "kuberay"])
def test_the_previous_release_passes_its_smoke_checks(run_suite, name):
    version = adapters()[name].versions[1]

    outcome = run_suite("--stack", f"{name}={version}", "-k", f"(READY- or ALLOC-001 or CONTROLLER-001) and -{name}]")

    assert (outcome.result, outcome.components[name]["version"]) == ("passed", version)
