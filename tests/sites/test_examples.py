"""The example sites pass, and each kind of slip in one fails by name. The real components judge."""

import pytest
import yaml

COMPONENTS = ["kueue", *(pytest.param(name, marks=pytest.mark.by_hand) for name in ("kai", "volcano"))]


def edit(user, name, change):
    """`change` gets the file's objects by name, and returns further ones."""
    documents = list(yaml.safe_load_all((user.folder / name).read_text()))
    more = change({each["metadata"]["name"]: each for each in documents if each["kind"] != "LocalQueue"}) or []
    user.write(name, yaml.safe_dump_all([*documents, *more], sort_keys=False))


def copy_of(obj, name):
    made = yaml.safe_load(yaml.safe_dump(obj))
    made["metadata"]["name"] = name
    return made


def pod_of(job):
    return (job["spec"]["tasks"][0] if "tasks" in job["spec"] else job["spec"])["template"]["spec"]


def assert_failures(outcome, component, expected):
    failed = {name: case["message"] for name, case in outcome.cases.items() if case["status"] != "passed"}
    assert outcome.code == 1
    assert failed.keys() == {name.replace("*", component) for name in expected}
    for name, parts in expected.items():
        message = failed[name.replace("*", component)]
        assert [part for part in parts if part not in message] == [], message
    assert outcome.components[component]["profiles"]["site"] == "not-conformant"
    assert outcome.components[component]["verdict"] != "not-conformant"
    assert "Failures of your site" in outcome.output


@pytest.mark.parametrize("component", COMPONENTS)
def test_three_teams_get_what_they_are_promised(user, example, component):
    outcome = user.run("--profile=site", settings=example(component))

    assert outcome.code == 0
    assert set(outcome.statuses.values()) == {"passed"}
    assert len(outcome.cases) == 14
    got = {
        (each["name"], each["measure"]): each["got"]
        for case in outcome.cases.values()
        for each in case["extra"].get("queues", ())
    }
    assert [got["research", measure] for measure in ("alone", "together", "taken back", "at most")] == [10, 10, 10, 16]
    assert "└─ </span>serving" in (outcome.report_dir / "index.html").read_text()


@pytest.mark.parametrize("component", COMPONENTS)
@pytest.mark.by_hand
def test_slips_fail_by_name(user, example, component):
    settings = example(component)
    settings["pool"]["nodes"].pop(0)
    settings["site"]["expect"] = {"finetune": "wait"}

    def in_queues(queues):
        stray = copy_of(queues["serving"], "stray")
        misspelt = copy_of(queues["serving"], "misspelt")
        misspelt["spec"]["priorty"] = 1
        if component == "kueue":
            stray["spec"]["resourceGroups"][0]["flavors"][0]["name"] = "t-4"
        else:
            stray["spec"]["parent" if component == "volcano" else "parentQueue"] = "compny"
        return [stray, misspelt]

    def in_jobs(jobs):
        lost, intolerant, uncovered = (copy_of(jobs["finetune"], name) for name in ("lost", "intolerant", "uncovered"))
        if component == "volcano":
            lost["spec"]["queue"] = "prodcut"
        else:
            lost["metadata"]["labels"] = {key: f"{queue}s" for key, queue in lost["metadata"]["labels"].items()}
        del pod_of(intolerant)["tolerations"]
        for part in pod_of(uncovered)["containers"][0]["resources"].values():
            part["vpc.amazonaws.com/efa"] = 1
        return [lost, intolerant, uncovered]

    edit(user, "queues.yaml", in_queues)
    edit(user, "jobs.yaml", in_jobs)
    chosen = "001 or 002 or (003 and research) or finetune or lost or intolerant or uncovered"

    outcome = user.run("--profile=site", "-k", chosen, settings=settings)

    unusable = {
        "kueue": ["ClusterQueue stray", "missing ResourceFlavor(s): t-4"],
        "kai": ["Queue stray", "the site has no queue compny, the parent of stray; did you mean 'company'?"],
        "volcano": ["Queue stray", "compny"],
    }
    expected = {
        "SITE-001-*": ["queues.yaml:", "Queue misspelt: it is rejected", 'unknown field "spec.priorty"'],
        "SITE-002-*": ["queues.yaml:", *unusable[component]],
        "SITE-007-*-product.finetune": ["jobs.yaml:", "Job product/finetune: it is expected to wait, and runs"],
        "SITE-007-*-product.lost": ["Job product/lost", "the site has no queue", "did you mean"],
        "SITE-007-*-product.intolerant": ["lacks a toleration for the nodes' taint nvidia.com/gpu=present:NoSchedule"],
        "SITE-007-*-product.uncovered": ["Job product/uncovered", "vpc.amazonaws.com/efa"],
    }
    if component == "kueue":  # only there is a guarantee tied to the nodes of one kind
        expected["SITE-003-*-research"] = ["gets 8 of the 10 GPUs", "the nodes with accelerator=h100 have 8"]
    assert_failures(outcome, component, expected)


@pytest.mark.parametrize("component", COMPONENTS[1:])
def test_guarantees_beyond_the_pool_fail_only_together(user, example, component):
    settings = example(component)
    settings["pool"]["nodes"].pop(0)

    outcome = user.run("--profile=site", "-k", "004 or (003 and research)", settings=settings)

    assert_failures(outcome, component, {"SITE-004-*": ["the guarantees come to 20 GPUs, and the pool has 12"]})


def test_volcano_reclaims_nothing_under_a_parent_that_is_at_its_capability(user, example):
    settings = example("volcano")
    edit(user, "queues.yaml", lambda queues: queues["company"]["spec"].update(capability={"nvidia.com/gpu": 20}))

    outcome = user.run("-k", "SITE-005", settings=settings)

    assert_failures(outcome, "volcano", {"SITE-005-*": ["Queue research: it gets 6 of the 10", "product kept"]})


@pytest.mark.by_hand
def test_a_limit_and_a_charge_are_lost_with_a_resource_that_kueue_excludes(user, example):
    settings = example("kueue")
    with (user.folder / "values.yaml").open("a") as values:
        values.write("    resources: {excludeResourcePrefixes: [nvidia.com/]}\nenablePrometeus: false\n")

    outcome = user.run("--profile=site", "-k", "(006 and serving) or finetune", settings=settings)

    expected = {
        "SITE-006-*-serving": ["ClusterQueue serving: it holds 5 GPUs, and its limit is 4"],
        "SITE-007-*-product.finetune": ["it holds 4 GPUs, and queue product is charged 0"],
    }
    assert_failures(outcome, "kueue", expected)
    (note,) = outcome.components["kueue"]["notes"]
    assert note.endswith("values.yaml: the chart has no key enablePrometeus; did you mean 'enablePrometheus'?")
