"""Pods that wait for a MIG instance or a ResourceClaim."""

import json

import pytest
from diagnose_objects import DRIVER, RESERVED, claimant, cluster, dra_node, mig_node, mig_pod, node, pod, selecting

from gpu_conformance.diagnose import findings_for, saved
from gpu_conformance.diagnose.readers.api_objects import add_objects

H100, L40S = (selecting(f"device.attributes['{DRIVER}'].productName == '{name}'") for name in ("H100", "L40S"))
EITHER = selecting(f"device.attributes['{DRIVER}'].productName == 'L40S' || true")
HOLDER = claimant(name="holder", holds=[0])
SINGLE = node("s1", 7, labels={"nvidia.com/gpu.product": "NVIDIA-H100-MIG-1g.10gb"})
FROM_TEMPLATE = pod(gpus=0, spec={"resourceClaims": [{"name": "gpus", "resourceClaimTemplateName": "two"}]})

# fmt: off
CASES = [
    ([SINGLE, mig_pod()], "mig-profile-missing", "s1 has that profile under the strategy single"),
    ([mig_node(g3=2), mig_pod("3g.40gb", 3)], "request-impossible", "the largest that it may use has 2"),
    ([mig_node(g1=2), mig_pod(name="a", on="m1"), mig_pod(count=2)], "gpus-in-use", "more than 1 free"),
    ([mig_node(g1=2), mig_pod(spec={"nodeSelector": {"zone": "b"}})], "no-eligible-node", "selector zone=b"),
    ([mig_node(g1=2), mig_pod()], "work-waiting", "the scheduler says: no room"),
    ([node(), pod(gpus=0, limits={"amd.com/gpu": "1"})], "no-eligible-node", "no node advertises amd.com/gpu"),
    ([dra_node(), claimant()[0]], "claim-missing", "the ResourceClaim p does not exist"),
    ([dra_node(), FROM_TEMPLATE], "claim-missing", "the ResourceClaimTemplate two does not exist"),
    ([dra_node(), claimant(L40S)], "device-not-published", "productName 'L40S'"),
    ([dra_node(), claimant(EITHER)], "work-waiting", "it is Pending"),
    ([dra_node(), claimant({"count": 3})], "request-impossible", "has 2"),
    ([dra_node(), HOLDER, claimant({"count": 2})], "gpus-in-use", "more than 1 free"),
    ([dra_node(), HOLDER, claimant({"allocationMode": "All"})], "gpus-in-use", "asks for all"),
    ([dra_node(), HOLDER, claimant(L40S, H100 | {"count": 2})], "gpus-in-use", "productName 'H100'"),
    ([dra_node(), HOLDER, claimant(L40S, H100)], "work-waiting", "it is Pending"),
    ([dra_node(taints=[RESERVED]), claimant()], "no-eligible-node", "taint dedicated=training"),
]
# fmt: on


@pytest.mark.parametrize(("items", "code", "words"), CASES, ids=[case[2] for case in CASES])
def test_the_one_finding_names_the_cause(items, code, words):
    (finding,) = findings_for(cluster(*items))

    assert (finding.code, finding.subject) == (code, "Pod team/p")
    assert words in finding.evidence[0]


def test_running_work_on_such_nodes_gives_no_finding():
    assert findings_for(cluster(dra_node(), HOLDER, mig_node(g1=7), mig_pod(on="m1"))) == []


def test_a_saved_snapshot_gives_the_same_findings():
    first, second = cluster(dra_node(), HOLDER, claimant({"count": 2})), cluster()
    add_objects(second, json.loads(saved.dumps(first))["objects"], [])

    assert findings_for(second) == findings_for(first) != []


def test_a_pod_of_which_a_snapshot_says_only_that_it_has_claims_is_read():
    (finding,) = findings_for(cluster(dra_node(), pod(gpus=0, spec={"resourceClaims": True})))

    assert finding.code == "work-waiting"
