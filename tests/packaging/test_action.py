"""action.yml. Its scripts are run here as a runner would run them; the actions that it uses are not."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from gpu_conformance.layout import DATA, cache_dir
from gpu_conformance.sources import tools

ACTION = yaml.safe_load((DATA / "action.yml").read_text())
STEPS = {step.get("name"): step for step in ACTION["runs"]["steps"]}


def test_actionlint_accepts_the_workflow_and_the_steps_of_the_action(tmp_path):
    programs = tools.install("actionlint", ("actionlint", "shellcheck")) / "bin"
    # It reads an action's inputs but not its steps, so they are also given to it as a workflow.
    inputs = {name: {"type": "string", **each} for name, each in ACTION["inputs"].items()}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    (tmp_path / "steps.yml").write_text(
        yaml.safe_dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}})
    )

    for workflow in (DATA / ".github" / "workflows" / "conformance.yml", tmp_path / "steps.yml"):
        subprocess.run([programs / "actionlint", f"-shellcheck={programs / 'shellcheck'}", workflow], check=True)


@pytest.fixture
def step(user):
    """Runs a step's script in the user's folder, with the package that is under test in place of `Install`."""
    (user.folder / "temp").mkdir()
    (user.folder / "temp" / "gpu-conformance").symlink_to(Path(sys.executable).parents[1])

    def run(name, **given):
        inputs = {name: each["default"] for name, each in ACTION["inputs"].items()} | {"target": user.target} | given
        env = {key: str(inputs[re.search(r"inputs\.(\S+)", text)[1]]) for key, text in STEPS[name]["env"].items()}
        env |= {"RUNNER_TEMP": "temp", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "job.md", "CI": "true"}
        env |= {"PATH": os.environ["PATH"], "GPU_CONFORMANCE_STATE": user.state, "GPU_CONFORMANCE_CACHE": cache_dir()}
        return subprocess.run(
            ["bash", "-e", "-c", STEPS[name]["run"]], cwd=user.folder, env=env, check=False
        ).returncode

    return run


def test_a_run_leaves_its_summary_for_the_job_and_its_reports_for_the_artifact(user, step):
    settings = user.settings_file().rename(user.folder / "my settings.yaml").name

    assert step("Run the suite", stack="kubernetes", profile="invalid-input", settings=settings) == 0

    summary = (user.folder / "job.md").read_text()
    assert summary.startswith("## GPU conformance: PASSED\n")
    assert "| invalid-input | pass |" in summary
    assert (user.folder / ACTION["inputs"]["report-dir"]["default"] / "junit.xml").exists()


def test_a_bad_input_stays_text_and_is_reported_in_the_summary(user, step):
    stack = "kueue; touch made $(touch made)"

    assert (step("Name the cache", stack=stack), step("Run the suite", stack=stack)) == (0, 4)

    assert (user.folder / "output").read_text() == "key=\n"
    assert (
        (user.folder / "job.md").read_text().startswith("## GPU conformance: INCOMPLETE\n\n`--stack: unknown component")
    )
    assert not (user.folder / "made").exists()


def test_a_pull_request_is_compared_with_the_files_of_its_base(user, step):
    git = ["git", "-C", user.folder, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    user.write("gpu/settings.yaml", "site: {queues: [queues.yaml]}")
    user.write("gpu/queues.yaml", "kind: [broken in the base")
    for words in (["init"], ["add", "gpu"], ["commit", "-m", "Base"]):
        subprocess.run([*git, *words], check=True)
    user.write("gpu/queues.yaml", (DATA / "examples" / "sites" / "kueue" / "queues.yaml").read_text())

    assert step("Compare with the base branch", settings="gpu/settings.yaml", base="HEAD") == 2

    assert re.search(
        r"no decision.*temp/base\.\w+/gpu/queues.yaml:\d: broken", (user.folder / "job.md").read_text(), re.S
    )


def test_the_cache_has_another_name_for_another_release(user, step):
    for stack in ("kueue", "kueue", "kueue=v0.17.8"):
        step("Name the cache", stack=stack)

    first, again, other = (user.folder / "output").read_text().splitlines()
    assert first == again != other
