from gpu_conformance.kube.kinds import NODE, POD
from gpu_conformance.targets.existing import nodes


def test_the_current_context_is_never_used(run_suite):
    outcome = run_suite("--target", "existing")

    assert outcome.code == 4
    assert "needs --context or --kubeconfig" in outcome.output


def test_a_named_component_that_is_missing(run_suite, bare_cluster):
    outcome = run_suite("--target=existing", f"--kubeconfig={bare_cluster.kubeconfig}", "--stack=volcano")

    assert (outcome.code, outcome.cases) == (4, {})
    assert "volcano was not found in the cluster" in outcome.output


def test_a_cluster_with_no_gpus(user):
    kubeconfig = user.folder / "admin"
    user.command(
        "up", "--stack=kubernetes", "--write-kubeconfig", kubeconfig, settings={"pool": {"nodes": [{"gpus": 0}]}}
    )

    outcome = user.run("--target=existing", f"--kubeconfig={kubeconfig}")

    assert (outcome.code, outcome.cases) == (4, {})
    assert "advertises a GPU" in outcome.output


def node(name, gpus, labels=None, **spec):
    status = {"allocatable": {"nvidia.com/gpu": str(gpus)}, "conditions": [{"type": "Ready", "status": "True"}]}
    return NODE.new(name, labels={"team": "ml", **(labels or {})}, spec=spec, status=status)


def test_only_whole_free_healthy_nodes_within_the_budget_are_chosen():
    sharer = POD.new(
        "notebook", "them", annotations={"gpu-fraction": "0.5"}, spec={"nodeName": "shared", "containers": []}
    )
    found = nodes.gpu_nodes(
        [
            node("large", 8),
            node("larger-than-what-is-left", 8),
            node("small", 4, taints=[{"key": "dedicated", "effect": "NoExecute"}]),
            node("quarantined", 1, taints=[{"key": "repair", "effect": "NoSchedule"}]),
            node("shared", 1),
            node("cordoned", 1, unschedulable=True),
            node("leaving", 1, taints=[{"key": "karpenter.sh/disrupted", "effect": "NoSchedule"}]),
            node("elsewhere", 1, {"team": "web"}),
            node("no-plugin", 0, {"node.kubernetes.io/instance-type": "g5.12xlarge"}),
            node("cpu", 0),
        ],
        [sharer],
        {"team": "ml"},
        {},
        tolerated=[*nodes.tolerations({}), {"key": "dedicated", "operator": "Exists"}],
    )

    chosen = nodes.within_budget(found, 15, {"whole"})

    assert [each.name for each in chosen] == ["large", "small"]
    assert "cpu" not in [each.name for each in found]
    assert {each.name: each.unusable for each in found}["no-plugin"] == "it advertises no GPUs"
    assert nodes.tolerations({}) == [{"key": "nvidia.com/gpu", "operator": "Exists"}]
