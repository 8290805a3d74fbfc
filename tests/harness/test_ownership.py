"""What counts as a change to something that is not the component's own."""

import pytest

from gpu_conformance.adapter.registry import charts
from gpu_conformance.harness.ownership import BYSTANDER, others_untouched
from gpu_conformance.kube.kinds import CLUSTER_ROLE, CONFIG_MAP, CRD, NAMESPACE, SECRET
from gpu_conformance.kube.objects import is_deleting
from gpu_conformance.model.violations import Violated

KUEUE = charts()["kueue"]()
OWN = [
    CONFIG_MAP.new("own", KUEUE.namespace),
    CLUSTER_ROLE.new("own", annotations={"meta.helm.sh/release-name": KUEUE.name}),
]


@pytest.fixture
def api(bare_cluster):
    for obj in (NAMESPACE.new(KUEUE.namespace), *OWN):
        bare_cluster.api.apply(obj)
    return bare_cluster.api


def test_its_own_objects_may_go_and_the_bystanders_are_removed(bare_cluster, api):
    with others_untouched(bare_cluster, KUEUE):
        for obj in OWN:
            api.delete(obj)

    assert api.get(SECRET, "bystander", "default") is None


@pytest.mark.parametrize(
    ("subject", "change", "words"),
    [
        (None, None, "CustomResourceDefinition bystanders.* (is gone|has changed)"),
        (SECRET.new("bystander", KUEUE.namespace), None, "Secret kueue-system/bystander is gone"),
        (
            SECRET.new("bystander", "default"),
            {"stringData": {"key": "opaque"}},
            "Secret default/bystander has changed$",
        ),
    ],
)
def test_anothers_object_may_not(bare_cluster, api, subject, change, words):
    with pytest.raises(Violated, match=words) as failure, others_untouched(bare_cluster, KUEUE):
        subject = subject or next(obj for obj in api.items(CRD, labelSelector=BYSTANDER) if not is_deleting(obj))
        api.patch(subject, change) if change else api.delete(subject)

    assert failure.value.violation.rule == "ownership"
