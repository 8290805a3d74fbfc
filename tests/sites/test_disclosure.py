"""A site with secrets, an untestable job and an empty file, in every output of one run."""

import yaml

SECRETS = {"value": "Zq8-in-values", "note": "Zq8-in-a-note", "job": "Zq8-in-a-job", "env": "Zq8-in-env"}
UNKNOWN = {
    "apiVersion": "example.com/v1",
    "kind": "Experiment",
    "metadata": {"name": "huge", "namespace": "research", "labels": {"kueue.x-k8s.io/queue-name": "absent"}},
}


def test_no_secret_is_shown_and_nothing_untested_is_passed_over(user, example, kueue_build):
    settings = example("kueue")
    manager = {"podAnnotations": {"example.com/hook": SECRETS["note"]}}
    settings["components"]["kueue"]["values"] = {"licence": SECRETS["value"], "controllerManager": {"manager": manager}}
    job = next(yaml.safe_load_all((user.folder / "jobs.yaml").read_text()))
    template = job["spec"]["template"]
    template["metadata"] = {"annotations": {"example.com/hook": SECRETS["job"]}}
    variables = {"LOGIN": SECRETS["env"], "SCHEDULER_KEY": "kueue"}
    template["spec"]["containers"][0]["env"] = [{"name": name, "value": text} for name, text in variables.items()]
    template["spec"]["nodeSelector"] = {"accelerator": "absent"}
    user.write("jobs.yaml", yaml.safe_dump_all([job, UNKNOWN]))
    settings["site"] |= {"jobs": ["jobs.yaml", str(user.write("emptied.yaml", "").name)], "expect": {}}

    outcome = user.run("-k", "SITE-007", settings=settings)

    files = [file for file in outcome.report_dir.rglob("*") if file.is_file()]
    assert [file.name for file in files if "Zq8" in file.read_text()] == []
    assert "Zq8" not in outcome.output
    assert "objects.yaml" in [file.name for file in files]
    assert "kueue says" in outcome.case("SITE-007-kueue-research.pretrain")["message"]
    assert (outcome.result, sorted(outcome.not_shown)) == ("failed", ["SITE-007-kueue-research.huge", "emptied.yaml"])
