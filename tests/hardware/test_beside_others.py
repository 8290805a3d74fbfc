"""What someone else's cluster rules out, and what it may not blame on a component."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import urllib3

from gpu_conformance import Feature
from gpu_conformance.adapter.registry import adapters, is_foreign_policy
from gpu_conformance.components.kueue.configuration import exemption, harm
from gpu_conformance.devices.reader import Devices
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube import starts
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.cache import Cache
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import POD
from gpu_conformance.kube.metrics import NoMetrics, PortClosed, scrape
from gpu_conformance.model.limits import Limits
from gpu_conformance.targets.existing.tenancy import SharedTenancy


@pytest.mark.parametrize(
    ("version", "waiting", "blocks"),
    [
        ("v1beta1", {"enable": True}, True),
        ("v1beta1", {"enable": True, "blockAdmission": False}, False),
        ("v1beta1", {"timeout": "5m"}, False),
        ("v1beta2", {"timeout": "5m"}, False),
        ("v1beta2", {"timeout": "5m", "blockAdmission": True}, True),
        ("v1beta2", None, False),
    ],
)
def test_a_kueue_that_blocks_admission_gets_no_work(version, waiting, blocks):
    assert bool(harm({"apiVersion": f"config.kueue.x-k8s.io/{version}", "waitForPodsReady": waiting})) == blocks


def test_other_schedulers_namespaces_are_kept_from_a_kueue_that_manages_all_jobs():
    def labels(*terms, **selector):
        selector["matchExpressions"] = terms
        return exemption({"manageJobsWithoutQueueName": True, "managedJobsNamespaceSelector": selector}, {})

    assert labels(matchLabels={"managed": "yes"}) == {}
    assert labels({"key": "kueue", "operator": "NotIn", "values": ["off"]}) == {"kueue": "off"}
    assert labels({"key": "exempt", "operator": "DoesNotExist"}) == {"exempt": "true"}
    with pytest.raises(CannotRun, match="managedJobsNamespaceSelector"):
        labels({"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]})


def test_a_kueue_without_v1beta2_takes_no_work():
    kueue = adapters()["kueue"]()
    kueue.version = "v0.14.4"

    assert "v1beta2" in kueue.config_on_shared_cluster(None).turned_off[Feature.SCHEDULING]


@pytest.mark.parametrize(
    ("rejection", "is_foreign"),
    [
        ('admission webhook "validate.kyverno.svc-fail" denied the request: no', True),
        ("pods \"a\" is forbidden: ValidatingAdmissionPolicy 'limits' with binding 'limits' denied request", True),
        ('pods "a" is forbidden: exceeded quota: team, requested: pods=1', True),
        ('pods "a" is forbidden: exceeded quota: gc-0a1b2c-3, requested: pods=1', False),
        ('admission webhook "vjob.kb.io" denied the request', False),
        ('admission webhook "validatequeue.volcano.sh" denied the request', False),
        ('admission webhook "admission.run.ai" denied the request', False),
        ('failed calling webhook "vgpu.hami.io": timeout', False),
        ('Pod "a" is invalid: spec.volumes[0].name', False),
    ],
)
def test_whose_refusal_it_is(rejection, is_foreign):
    assert is_foreign_policy(rejection) == is_foreign


@pytest.mark.parametrize(
    ("cause", "setting"),
    [
        ("ErrImagePull: dial tcp: i/o timeout", "mirror or images.test"),
        ("ErrImagePull: no basic auth credentials", "images.pull_secret_file"),
        ('FailedCreatePodSandBox: no runtime for "nvidia" is configured', "pods.runtime_class"),
        ("FailedCreatePodSandBox: failed to assign an IP address", "network plugin"),
    ],
)
def test_a_failed_start_names_its_setting(cause, setting):
    assert setting in starts.remedy(cause)


@pytest.mark.parametrize(
    ("answer", "error"), [(None, PortClosed), ("dial tcp: i/o timeout", PortClosed), ("connection refused", NoMetrics)]
)
def test_a_blocked_pod_proxy_names_the_port(answer, error):
    ended = threading.Event()

    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if "proxy" in self.path and answer is None:
                ended.wait()
                return
            self.send_response(503 if "proxy" in self.path else 200)
            self.end_headers()
            self.wfile.write(f'{{"message": "{answer}"}}'.encode())

    server = ThreadingHTTPServer(("127.0.0.1", 0), Proxy)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    api = Api(f"http://127.0.0.1:{server.server_port}", urllib3.PoolManager())
    cache = Cache(api, Limits(port=1))
    cluster = Cluster(api, cache, Path(), frozenset(), "run", {}, "", (), tenancy=SharedTenancy(cache, Devices(), ""))
    pod = POD.new("exporter", "gpu", status={"conditions": [{"type": "Ready", "status": "True"}]})

    with pytest.raises(NoMetrics) as raised:
        scrape(cluster, [pod], {}, 9400)

    ended.set()
    server.shutdown()
    server.server_close()
    assert raised.type is error and "9400" in str(raised.value)
