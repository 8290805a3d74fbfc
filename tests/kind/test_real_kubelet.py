"""What only a kind cluster can show. GPU_CONFORMANCE_TEST_KUBECONFIG names one that `gpu-conformance up` keeps."""

import contextlib
import subprocess

import pytest

from gpu_conformance.devices.whole import NVIDIA
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import ApiError
from gpu_conformance.kube.kinds import NODE, POD
from gpu_conformance.sources.node_image import REFERENCE
from gpu_conformance.targets.kind.target import STOP_KUBELET

pytestmark = pytest.mark.on_kind


def test_the_device_plugin_registers_again_after_a_restart_of_the_kubelet(kind_api, until):
    api = kind_api
    node = api.items(NODE, labelSelector="gpu-conformance.io/pool=whole")[0]
    name = objects.name(node)
    (agent,) = api.items(POD, labelSelector="app=fake-gpu", fieldSelector=f"spec.nodeName={name}")

    def registrations():
        with contextlib.suppress(ApiError):  # logs come through the kubelet
            return api.log(agent, "agent").count("registered with the kubelet")
        return 0

    before = registrations()
    subprocess.run(["docker", "exec", name, "sh", "-c", STOP_KUBELET], check=True)
    until("it has registered again", lambda: registrations() > before)
    cards = len(hardware_of(node).cards)
    until("it offers its GPUs", lambda: objects.allocatable(api.get(NODE, name), NVIDIA) == cards)

    container = {"name": "main", "image": REFERENCE, "command": ["nvidia-smi", "-L"]}
    container["resources"] = {"limits": {NVIDIA: "2"}}
    spec = {"nodeName": name, "restartPolicy": "Never", "containers": [container]}
    pod = api.create(POD.new("after-the-restart", "default", labels={"hami.io/webhook": "ignore"}, spec=spec))
    until("the pod has ended", lambda: objects.is_finished(api.get(POD, objects.name(pod), "default")))
    shown = api.log(pod, "main")
    api.delete(pod)

    assert sum(card.uuid in shown for card in hardware_of(node).cards) == 2
