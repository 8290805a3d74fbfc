"""The GitOps example passes as it is, and each kind of mistake in it is named first, with its file."""

import pytest
import yaml

QUEUES, JOB = "platform/queues/base", "teams/product/finetune.yaml"
POD = "      restartPolicy: Never\n"
JOB_MISTAKES = {
    "account": ("Name: models", "Name: model", "no ServiceAccount model in namespace product; did you mean 'models'?"),
    "priority": (POD, f"{POD}      priorityClassName: trainig\n", "no PriorityClass trainig; did you mean 'training'?"),
    "runtime": (POD, f"{POD}      runtimeClassName: kata\n", "the site has no RuntimeClass kata"),
    "queue": ("name: gpus", "name: gpu", "no queue gpu in namespace product; did you mean 'gpus'?"),
    "uncovered": ("gpu: 4", "gpu: 4, cpu: 1", "resource cpu unavailable in ClusterQueue"),
    "resource": ("nvidia.com/gpu", "nvidia.com/gpus", "which no node offers; did you mean 'nvidia.com/gpu'?"),
    "field": ("restartPolicy", "restartPolcy", "restartPolcy"),
}
CHECKS = '''
import pytest

from gpu_conformance import Work, eventually


@pytest.mark.check("ACME-001")
def test_notebook_beside_a_job(site):
    """A notebook MUST run beside the fine-tuning job."""
    eventually(site.start("finetune").is_running)
    site.scheduler("research").run(Work(gpus=site.queues["research"].guarantee // 2))


@pytest.mark.check("ACME-002")
def test_unknown_queue(site):
    """It MUST run."""
    site.scheduler("reserch")


@pytest.mark.check("ACME-003")
def test_queue_by_name(site):
    """It MUST run."""
    site.scheduler("research").run(Work(queue="research"))
'''


def replace(user, name, old, new, to=None):
    text = (user.folder / name).read_text()
    assert old in text
    return user.write(to or name, text.replace(old, new))


def first_line(outcome, case):
    return outcome.case(case)["message"].splitlines()[0]


@pytest.mark.by_hand
def test_the_example_passes_and_says_which_values_did_not_run(user, example):
    outcome = user.run("--profile=site", settings=example("gitops"))

    assert (outcome.code, set(outcome.statuses.values())) == (0, {"passed"})
    assert {"SITE-007-kueue-product.finetune", "SITE-007-kueue-research.pretrain"} <= outcome.cases.keys()
    assert "enablePrometheus" in outcome.components["kueue"]["configurations"]["own"]["replaced"]


def test_mistakes_in_jobs_and_checks_are_named_first(user, example):
    settings = example("gitops")
    for name, (old, new, _) in JOB_MISTAKES.items():
        replace(user, JOB, old, new, to=f"teams/product/{name}.yaml")
        replace(user, f"teams/product/{name}.yaml", "name: finetune", f"name: {name}")
    replace(user, "teams/research/pretrain.yaml", "nodes: 2", "claim: dataset")
    user.write("checks/test_acme.py", CHECKS)

    outcome = user.run("checks", "--with-catalogue", "-k", "SITE-007 or ACME", settings=settings)

    for name, (_, _, cause) in JOB_MISTAKES.items():
        line = first_line(outcome, f"SITE-007-kueue-product.{name}")
        assert f"teams/product/{name}.yaml:2: Job product/{name}: " in line
        assert cause in "; ".join(line.replace("pods are placed; ", "").split("; ")[:2])
        assert "toleration" not in line
    assert "with teams/research/pretrain.yaml: JobSet research/pretrain: the site has no PersistentVolumeClaim" in (
        first_line(outcome, "SITE-007-kueue-research.pretrain")
    )
    assert [outcome.statuses[name] for name in ("SITE-007-kueue-product.finetune", "ACME-001-kueue")] == ["passed"] * 2
    assert "did you mean 'research'?" in first_line(outcome, "ACME-002-kueue")
    assert "site.scheduler(" in first_line(outcome, "ACME-003-kueue")
    assert "flavor-missing" not in outcome.output
    assert "Mistakes in your checks" in outcome.output
    assert "The harness or the cluster broke" not in outcome.output


@pytest.mark.by_hand
def test_without_the_platform_a_job_lacks_its_toleration(user, example):
    outcome = user.run("--profile=site", "-k", "finetune", settings=example("gitops") | {"platform": None})

    assert "taint" in first_line(outcome, "SITE-007-kueue-product.finetune")


@pytest.mark.by_hand
def test_values_that_crash_kueue_give_its_own_error(user, example):
    settings = example("gitops")
    replace(user, "platform/kueue/values.yaml", "pytorchjob", "mxjob")

    outcome = user.run("--profile=site", "-k", "SITE-001", settings=settings)

    line = first_line(outcome, "SITE-001-kueue")
    assert "kueue crashes with the values of platform/kueue/values.yaml" in line
    assert "kubeflow.org/mxjob" in line
    assert outcome.code == 1


@pytest.mark.by_hand
def test_a_mistyped_cohort_is_no_go(user, example):
    settings = example("gitops")
    settings["site"] = {"queues": [QUEUES]}
    after = settings | {"site": {"queues": [f"{QUEUES}/shared.yaml", f"{QUEUES}/research.yaml", "product.yaml"]}}
    replace(user, f"{QUEUES}/product.yaml", "cohortName: company", "cohortName: compnay", to="product.yaml")
    options = [f"--candidate-settings={user.settings_file(after)}", "--profile=site", "--report-dir=out"]

    outcome = user.command("qualify", *options, "-k", "SITE-008", settings=settings)

    decision = yaml.safe_load((user.folder / "out" / "decision.json").read_text())
    assert (outcome.code, decision["decision"]) == (1, "no go")
    assert "product.yaml:5: ClusterQueue product is now under cohort.compnay" in str(decision["reasons"])
