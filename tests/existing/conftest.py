"""A cluster shaped like EKS and already in use. The suite gets it only as a kubeconfig, under the published roles.

GPU_CONFORMANCE_TEST_KUBECONFIG names a cluster that `gpu-conformance up` keeps with Kueue and KAI; by default the
tests bring up their own.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from gpu_conformance.components.kai import adapter as kai
from gpu_conformance.components.kueue import adapter as kueue
from gpu_conformance.deployment import leftovers
from gpu_conformance.deployment.fake_nodes import fit
from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.fakenode.inventory import POOL
from gpu_conformance.kube import kinds, objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.connect import connect
from gpu_conformance.layout import MANIFESTS
from gpu_conformance.model.work import CaseContext, Queue
from gpu_conformance.rules.hardware.nodes import EFA, EKS_CONDITIONS
from gpu_conformance.settings import FakeNode
from gpu_conformance.sources.node_image import REFERENCE
from gpu_conformance.targets.standin.kubelet import new_node
from gpu_conformance.traffic.threads import for_each

TEAM = "other-team"
ROLES = ("read-only", "run")
THEIRS = (
    kinds.NAMESPACE,
    kinds.NODE,
    kinds.DEPLOYMENT,
    kinds.PRIORITY_CLASS,
    kueue.CLUSTER_QUEUE,
    kueue.FLAVOR,
    kai.QUEUE,
)

# Each token dies with the Secret that it is bound to, which the next call but one deletes.
PLUGIN = """
import datetime, json, pathlib, sys, time
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.kinds import SECRET, SERVICE_ACCOUNT
admin, account, calls = sys.argv[1:]
api, calls = connect(pathlib.Path(admin)), pathlib.Path(calls)
secret = api.create(SECRET.new(f"token-{time.time_ns()}", "default"))["metadata"]
earlier = calls.read_text().split()
calls.write_text(" ".join([*earlier, secret["name"]]))
for name in earlier[-2:-1]:
    api.delete(SECRET.new(name, "default"))
bound = {"apiVersion": "v1", "kind": "Secret", "name": secret["name"], "uid": secret["uid"]}
answer = api.call("POST", SERVICE_ACCOUNT.path("default", account) + "/token", {"spec": {"boundObjectRef": bound}})
expiry = datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=8)
print(json.dumps({"status": {"token": answer["status"]["token"], "expirationTimestamp": expiry.isoformat()}}))
"""


@dataclass
class Eks:
    api: Api
    admin: Path
    folder: Path
    nodes: list
    """The nodes with whole GPUs. The other team's pod is on the last."""
    cluster_folder: Path | None = None

    def kubeconfig(self, *roles, user=None, server=None):
        """Its current context leads nowhere; the context `prod` has these roles."""
        account = self.account(*roles)
        token = self.api.call("POST", kinds.SERVICE_ACCOUNT.path("default", account) + "/token", {"spec": {}})
        cluster = yaml.safe_load(self.admin.read_text())["clusters"][0]["cluster"] | (
            {"server": server} if server else {}
        )
        config = {
            "clusters": [
                {"name": "prod", "cluster": cluster},
                {"name": "none", "cluster": {"server": "https://127.0.0.1:1"}},
            ],
            "users": [{"name": "me", "user": user or {"token": token["status"]["token"]}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": "me"}} for name in ("prod", "none")],
            "current-context": "none",
        }
        file = self.folder / f"kubeconfig-{len(list(self.folder.iterdir()))}"
        file.write_text(json.dumps(config))
        return file

    def account(self, *roles):
        name = "-".join(("as", *roles))
        self.api.apply(kinds.SERVICE_ACCOUNT.new(name, "default"))
        for role in roles:
            ref = {"apiGroup": "rbac.authorization.k8s.io", "kind": "ClusterRole", "name": f"gpu-conformance-{role}"}
            subject = {"kind": "ServiceAccount", "name": name, "namespace": "default"}
            self.api.apply(kinds.CLUSTER_ROLE_BINDING.new(f"{name}-{role}", roleRef=ref, subjects=[subject]))
        return name

    def short_lived_user(self):
        """A kubeconfig user, and the file in which its plugin lists the tokens that it has given."""
        calls = self.folder / "calls"
        calls.write_text("")
        args = ["-c", PLUGIN, str(self.admin), self.account(*ROLES), str(calls)]
        return {
            "exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": sys.executable, "args": args}
        }, calls

    def their_pod(self, name, node, resource=NVIDIA):
        container = {"name": "main", "image": REFERENCE, "resources": {"limits": {resource: "1"}}}
        spec = {
            "nodeName": node,
            "priorityClassName": TEAM,
            "containers": [container],
            "terminationGracePeriodSeconds": 1,
        }
        return self.api.create(kinds.POD.new(name, TEAM, spec=spec))

    def theirs(self):
        """What people wrote of everything that was there before, and how their pods are doing."""
        found = [obj for kind in THEIRS for obj in self.api.items(kind)] + self.api.items(kinds.POD, TEAM)
        return {
            (objects.title(obj), objects.uid(obj)): (obj.get("spec"), objects.labels(obj), objects.is_deleting(obj))
            for obj in found
            if "gpu-conformance.io/run" not in objects.labels(obj)
        }

    def cache(self):
        """A watch of all pods."""
        (cache := Cache(self.api)).watch(kinds.POD)
        return cache

    def ours(self):
        return [objects.title(obj) for obj in leftovers.labelled(self.api)]

    def our_pods(self):
        return self.api.items(kinds.POD, labelSelector="gpu-conformance.io/run,gpu-conformance.io/work")

    def admit_the_others(self):
        for role in ROLES:
            self.api.apply(yaml.safe_load((MANIFESTS / "rbac" / f"{role}.yaml").read_text()))
        self.api.apply(kinds.NAMESPACE.new(TEAM, labels={"hami.io/webhook": "ignore"}))
        self.api.apply(kinds.SERVICE_ACCOUNT.new("default", TEAM))
        self.api.apply(kinds.PRIORITY_CLASS.new(TEAM, value=-1000))  # lower even than ours


@pytest.fixture(scope="session")
def new_eks(tmp_path_factory):
    def make(api, admin, nodes):
        (cluster := Eks(api, admin, tmp_path_factory.mktemp("eks"), nodes)).admit_the_others()
        return cluster

    return make


@pytest.fixture(scope="session")
def eks(new_user, kind_kubeconfig, new_eks, until):
    with new_user() as owner:
        admin = kind_kubeconfig or owner.folder / "admin"
        if not admin.exists():
            assert owner.command("up", "--stack", "kueue,kai", "--write-kubeconfig", admin).code == 0
        api = connect(admin)
        nodes = api.items(kinds.NODE, labelSelector="gpu-conformance.io/pool=whole")
        for node in nodes:
            labels = {"node.kubernetes.io/instance-type": "p5.48xlarge", "eks.amazonaws.com/nodegroup": "training"}
            api.patch(node, {"metadata": {"labels": labels}})
        cluster = new_eks(api, admin, [objects.name(node) for node in nodes])
        for component in (kueue.Kueue(), kai.Kai()):
            context = CaseContext(f"{TEAM}-root", TEAM, {"kubernetes.io/os": "linux"}, NVIDIA)
            for manifest in component.queue_manifests(Queue(TEAM, 0, 8, priority=1), context):
                api.apply(manifest)
        cluster.cluster_folder = next(iter(owner.clusters()), None)
        pod = cluster.their_pod("training", cluster.nodes[-1])
        until("their pod runs", lambda: objects.phase(api.get(kinds.POD, "training", TEAM)) == "Running")
        yield cluster
        api.delete(pod)


@pytest.fixture(scope="module")
def fleet(new_user, embedded_only, new_eks, until):
    """200 p5 nodes in two zones, with EKS's labels and conditions, and no component."""
    labels = {
        "node.kubernetes.io/instance-type": "p5.48xlarge",
        "eks.amazonaws.com/nodegroup": "training",
        "topology.k8s.aws/network-node-layer-1": "nn-1",
    }
    shapes = [
        {"labels": labels | {"topology.kubernetes.io/zone": f"us-east-1{zone}"}, "resources": {EFA: 32}}
        for zone in "a" * 101 + "b" * 99
    ]
    with new_user() as owner:
        admin = owner.folder / "admin"
        assert owner.command("up", "--stack=kubernetes", "--write-kubeconfig", admin).code == 0
        api, named = connect(admin), {f"gpu-{at}": FakeNode(**shape) for at, shape in enumerate(shapes, 1)}
        for node in api.items(kinds.NODE, labelSelector=POOL):  # short names keep the tests readable
            api.delete(node)
        for_each(lambda name: (api.create(new_node(name, "amd64")), fit(api, name, named[name])), named)

        def has_devices(node):
            return objects.allocatable(node, NVIDIA) and objects.allocatable(node, EFA)

        until("the nodes offer their devices", lambda: all(map(has_devices, api.items(kinds.NODE, labelSelector=POOL))))
        cluster = new_eks(api, admin, list(named))
        healthy = {"status": {"conditions": [{"type": each, "status": "True"} for each in EKS_CONDITIONS]}}
        for_each(lambda name: cluster.api.patch(kinds.NODE.new(name), healthy, "status", strategic=True), cluster.nodes)
        yield cluster


@pytest.fixture
def accept(eks, user):
    """Starts `--target existing`. Whatever the test does, it must leave their things unchanged and none of ours."""
    before = eks.theirs()

    def start(*args, kubeconfig=None, pool=None, env=None, **more):
        kubeconfig = kubeconfig or eks.kubeconfig(*ROLES)
        settings = {"images": {"test": REFERENCE}, "pool": pool or {}, **more}
        return user.start(
            "run",
            "--target=existing",
            f"--kubeconfig={kubeconfig}",
            "--context=prod",
            *args,
            settings=settings,
            env=env,
        )

    yield start
    assert eks.ours() == []
    assert eks.theirs() == before
