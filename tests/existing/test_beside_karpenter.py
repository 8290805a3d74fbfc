"""A run on a cluster whose GPU nodes come from the real Karpenter, under the published roles."""

import contextlib

import pytest

from gpu_conformance.components.karpenter.adapter import NODE_CLAIM, Karpenter
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.connect import connect
from gpu_conformance.sources.node_image import REFERENCE

pytestmark = pytest.mark.by_hand


@pytest.fixture
def eks(new_user, new_eks, embedded_only):
    with new_user() as owner:
        admin, settings = owner.folder / "admin", {"pool": {"nodes": [{"gpus": 0}]}}
        assert owner.command("up", "--stack=karpenter", "--write-kubeconfig", admin, settings=settings).code == 0
        yield new_eks(connect(admin), admin, [])


def test_a_run_buys_no_node_and_loses_none(eks, user, until):
    api, karpenter = eks.api, Karpenter()
    *_, pool = map(api.create, karpenter.node_pool("gpu", {}, [{"key": NVIDIA, "effect": "NoSchedule"}], 64))

    def start():
        where = ("--target=existing", f"--kubeconfig={eks.kubeconfig('read-only', 'run')}", "--context=prod")
        chosen = ("--stack=kubernetes", "--profile=core,hardware")
        return user.start("run", *where, *chosen, settings={"images": {"test": REFERENCE}})

    at_zero = start().finish()
    assert (at_zero.result, api.items(NODE_CLAIM)) == ("incomplete", [])
    assert "scaled to zero" in at_zero.problems[0]

    container = {"name": "main", "image": REFERENCE, "resources": {"limits": {NVIDIA: "8"}}}
    spec = {"containers": [container], "tolerations": [{"key": NVIDIA, "operator": "Exists"}]}
    first = api.create(kinds.POD.new("first", "other-team", spec=spec))
    until("it has a node", lambda: objects.phase(api.get(kinds.POD, "first", "other-team")) == "Running")
    api.delete(first, grace_seconds=0)
    claims = set()
    with (
        contextlib.closing(cache := eks.cache()),
        cache.listening(lambda it: claims.add((it.kind, objects.name(it.obj)))),
    ):
        cache.watch(NODE_CLAIM)
        running = start()
        until("the node is held", lambda: api.items(kinds.POD, labelSelector="gpu-conformance.io/run"))
        api.patch(pool, karpenter.consolidating())
        outcome = running.finish()

    assert len({name for kind, name in claims if kind == NODE_CLAIM}) == 1
    assert outcome.report["results"]["extra"]["coverage"] == "1 of 1 node probed"
    assert set(outcome.statuses.values()) == {"passed", "skipped"} and "was removed" not in outcome.output
    until("Karpenter removes the node once the run has let go", lambda: not api.items(NODE_CLAIM))
