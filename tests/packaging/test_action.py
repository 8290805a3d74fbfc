"""action.yml. Its scripts are run here as a runner would run them; the actions that it uses are not."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from gpu_conformance.layout import DATA, cache_dir
from gpu_conformance.qualify.reuse import RECORD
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

    def run(name, runner=(), **given):
        inputs = {name: each["default"] for name, each in ACTION["inputs"].items()} | {"target": user.target} | given
        # An input, or an earlier step's output, is given by the last part of its name.
        names = {key: re.search(r"([\w-]+) }}", text)[1] for key, text in STEPS[name].get("env", {}).items()}
        env = {key: str(inputs[name]) for key, name in names.items()}
        env |= {"RUNNER_TEMP": "temp", "GITHUB_OUTPUT": "output", "GITHUB_STEP_SUMMARY": "job.md", "CI": "true"}
        env |= {key: os.environ[key] for key in ("PATH", "PYTHONPATH") if key in os.environ}
        env |= {"GPU_CONFORMANCE_STATE": user.state, "GPU_CONFORMANCE_CACHE": cache_dir(), **dict(runner)}
        command = ["bash", "-e", "-o", "pipefail", "-c", STEPS[name]["run"]]
        return subprocess.run(command, cwd=user.folder, env=env, check=False).returncode

    return run


@pytest.fixture
def arguments(user, step):
    """Replaces the package with a script, and returns a function that gives the arguments of its last call."""
    (user.folder / "temp" / "gpu-conformance").unlink()
    user.write("temp/gpu-conformance/bin/gpu-conformance", '#!/bin/sh\nprintf "%s\\n" "$@" >arguments').chmod(0o755)
    return lambda: (user.folder / "arguments").read_text().splitlines()


def outputs_of(user):
    lines = (user.folder / "output").read_text().splitlines()
    (user.folder / "output").unlink()
    return dict(line.split("=", 1) for line in lines)


def commit(user):
    git = ["git", "-C", user.folder, "-c", "user.name=test", "-c", "user.email=test@example.test"]
    for words in (["init"], ["add", "gpu"], ["commit", "-m", "Base"]):
        subprocess.run([*git, *words], check=True)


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
    user.write("gpu/settings.yaml", "site: {queues: [queues.yaml]}")
    user.write("gpu/queues.yaml", "kind: [broken in the base")
    commit(user)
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


def test_inputs_reach_the_shell_only_through_variables():
    assert not [step["name"] for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


@pytest.mark.parametrize(
    ("instances", "watches", "raised"),
    [
        (1280, 655360, []),
        (128, 655360, ["-n sysctl fs.inotify.max_user_instances=1024"]),
        (1024, 8192, ["-n sysctl fs.inotify.max_user_watches=524288"]),
    ],
)
def test_the_inotify_limits_are_only_raised(user, step, instances, watches, raised):
    sysctl = f"#!/bin/sh\ncase $2 in *instances) echo {instances};; *) echo {watches};; esac"
    user.write("bin/sysctl", sysctl).chmod(0o755)
    user.write("bin/sudo", '#!/bin/sh\nprintf "%s\\n" "$*" >>calls; exit 1').chmod(0o755)
    calls = user.write("calls", "")

    assert step("Raise the inotify limits", {"PATH": f"{user.folder / 'bin'}:{os.environ['PATH']}"}) == 0

    assert calls.read_text().splitlines() == raised


def test_a_shard_has_its_own_artifact_and_runs_its_part(user, step, arguments):
    for shard, suffix in (("", ""), ("2/4", "-shard-2-of-4")):
        assert (step("Name the shard", shard=shard), step("Run the suite", shard=shard)) == (0, 0)

        assert outputs_of(user) == {"suffix": suffix}
        assert ("--shard=2/4" in arguments()) == bool(shard)


@pytest.mark.parametrize(
    "given",
    [{"shard": "1/2\nkey=x"}, {"merge": "yes"}, {"shard": "1/2", "base": "HEAD"}, {"shard": "1/2", "merge": "true"}],
)
def test_inputs_that_do_not_fit_stop_the_action(user, step, given, capfd):
    assert step("Name the shard", **given) == 2

    assert capfd.readouterr().out.startswith("::error::the input ")
    assert not (user.folder / "output").exists()


def test_the_downloaded_shards_are_merged_and_none_is_incomplete(user, step, arguments):
    assert step("Merge the shards", artifact="my run") == 1
    assert (user.folder / "job.md").read_text().startswith("## GPU conformance: INCOMPLETE\n")

    user.write("temp/gpu-conformance-shards/my run/my run-shard-1-of-2/report.json", "{}")

    assert step("Merge the shards", artifact="my run") == 0
    assert arguments() == ["merge", "temp/gpu-conformance-shards/my run", "--report-dir=gpu-conformance-reports"]


def test_a_pull_request_asks_for_its_own_baseline_and_then_for_the_runs_of_its_base_branch(user, step):
    def names(base, head, branch="", **given):
        runner = {"GITHUB_BASE_REF": branch, "GITHUB_SHA": head, "GITHUB_RUN_ID": "7", "GITHUB_RUN_ATTEMPT": "1"}
        assert step("Name the baseline", runner, base=base, **given) == 0
        found, restore = outputs_of(user), STEPS["Restore the baseline"]["with"]
        keys = re.sub(r"\${{ \S+\.(\w+) }}", lambda name: found[name[1]], f"{restore['key']} {restore['restore-keys']}")
        return found, keys.split()

    def matches(saved):
        return [saved["key"].startswith(key) for key in asked]

    own, asked = names("b", "merge", "main")
    push, _ = names("a", "b")

    assert (own["side"], push["side"]) == ("baseline", "candidate")
    assert matches(own) == [True, False, False]
    assert matches(push) == [False, True, True]
    assert matches(names("z", "a")[0]) == [False, False, True]
    assert not any(matches(names("a", "merge", "main")[0]))
    assert not any(matches(names("a", "b", profile="core")[0]))


def test_a_cached_run_is_offered_to_qualify_which_may_decline_it(user, step, arguments):
    user.write("gpu/settings.yaml", "")
    commit(user)
    step("Keep the run for a later baseline", side="candidate")
    step("Compare with the base branch", settings="gpu/settings.yaml", base="HEAD")
    assert not (user.folder / "output").exists()
    assert not [word for word in arguments() if word.startswith("--baseline-")]

    user.write(f"gpu-conformance-reports/candidate/{RECORD}", "{}")
    step("Keep the run for a later baseline", side="candidate")
    step("Compare with the base branch", settings="gpu/settings.yaml", base="HEAD")

    assert outputs_of(user) == {"exists": "true"}
    assert {"--baseline-report=temp/gpu-conformance-baseline", "--baseline-fallback"} <= set(arguments())
    assert (user.folder / "temp" / "gpu-conformance-baseline" / RECORD).exists()
