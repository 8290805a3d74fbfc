"""`capture`, of a kept cluster that has a site on it."""

import subprocess

import pytest
import yaml

from gpu_conformance.sources import tools

PASSWORD = "correct-horse-battery"


def start_site(user, settings):
    """Returns the command that captures it."""
    kubeconfig = user.folder / "kubeconfig"
    assert user.command("up", "--write-kubeconfig", kubeconfig, settings=settings).code == 0
    namespaces = [["create", "namespace", name] for name in ("research", "product", "serving")]
    for command in [*namespaces, ["apply", "-f", "queues.yaml"], ["apply", "-f", "jobs.yaml"]]:
        subprocess.run([tools.client("kubectl"), "--kubeconfig", kubeconfig, *command], cwd=user.folder, check=True)
    return ["-m", "gpu_conformance", "capture", "--kubeconfig", kubeconfig, "--to", user.folder / "captured"]


def run_capture(user, settings, *args):
    """With the builds of `settings`, and with the cluster gone."""
    user.command("down")
    folder = user.folder / "captured"
    captured = yaml.safe_load((folder / "settings.yaml").read_text())
    captured["site"]["expect"] = {"too-large": "wait"}
    for name, given in settings["components"].items():
        captured["components"][name] |= {key: given[key] for key in ("chart", "programs") if key in given}
    return user.run("--profile=site", *args, "--settings", user.settings_file(captured).rename(folder / "local.yaml"))


def test_a_capture_has_the_values_the_nodes_and_the_site_and_no_secret(user, example, kueue_build):
    settings, folder = example("kueue"), user.folder / "captured"
    manager = {"podAnnotations": {"example.com/password": PASSWORD}}
    settings["components"]["kueue"]["values"] = {"controllerManager": {"manager": manager}}
    jobs = list(yaml.safe_load_all((user.folder / "jobs.yaml").read_text()))
    for job in jobs:
        job["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "LOGIN", "value": PASSWORD}]
    user.write("jobs.yaml", yaml.safe_dump_all(jobs))
    command = start_site(user, settings)

    first, again = (user.spawn(*command, reports=False).finish() for _ in range(2))

    assert (first.code, again.code) == (0, 2)
    assert "is not empty" in again.output
    assert "example.com/password, which may be a secret" in first.output
    assert not [file for file in folder.rglob("*.yaml") if PASSWORD in file.read_text()]
    captured = yaml.safe_load((folder / "settings.yaml").read_text())
    assert [(each["gpus"], each["cpu"], each["labels"]["accelerator"]) for each in captured["pool"]["nodes"]] == [
        (8, "192", "h100"),
        (8, "192", "h100"),
        (4, "48", "t4"),
    ]
    assert captured["components"]["kubernetes"] == {"version": "v1.34"}
    assert "waitForPodsReady" in (folder / "values" / "kueue.yaml").read_text()

    outcome = run_capture(user, settings, "-k", "not 005 and not 006")

    assert outcome.code == 0
    assert list(outcome.statuses.values()) == ["passed"] * 10


@pytest.mark.by_hand
@pytest.mark.parametrize("component", ["kai", "volcano"])
def test_a_captured_example_passes_every_case_that_the_example_does(user, example, component):
    settings = example(component)
    assert user.spawn(*start_site(user, settings), reports=False).finish().code == 0

    outcome = run_capture(user, settings)

    assert outcome.code == 0
    assert list(outcome.statuses.values()) == ["passed"] * 14
