"""An impossible request is rejected or stays pending. It is never altered, and it blocks no other work."""

import pytest

from gpu_conformance import Ability, Feature, Work, consistently, eventually

RESOURCES = "https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/#how-pods-with-resource-requests-are-scheduled"
KAI_SHARING = (
    "https://github.com/kai-scheduler/KAI-Scheduler/blob/v0.19.0/docs/gpu-sharing/README.md#admission-controls"
)
HAMI_MEMORY = "https://project-hami.io/docs/userguide/nvidia-device/specify-device-memory-usage"
HAMI_CORES = "https://project-hami.io/docs/userguide/nvidia-device/specify-device-core-usage"
KUEUE_API = "https://pkg.go.dev/sigs.k8s.io/kueue/apis/kueue/v1beta2#CohortSpec"
WEBHOOK_API = "https://pkg.go.dev/k8s.io/api/admissionregistration/v1#ValidatingWebhookConfiguration"

# A component that mishandles one of these can stop scheduling for everyone.
SHARING = (Feature.SHARING, Ability.OWN_CLUSTER)


def gets_nothing(scheduler, *requests):
    submitted = [scheduler.submit(work, may_be_rejected=True) for work in requests]
    scheduler.run(Work(name="bystander"))

    for work in submitted:
        eventually(work.is_refused)
    for work in submitted:
        consistently(work.is_unassigned, windows=1 / len(submitted))
    return submitted


@pytest.mark.smoke
@pytest.mark.check("INVALID-001", source=RESOURCES)
def test_more_than_any_node(scheduler, pool):
    """A pod that asks for more GPUs than any node has MUST get none, and MUST NOT block other work."""
    pool.use(1)

    gets_nothing(scheduler, Work(gpus=pool.largest + 1))


@pytest.mark.check("INVALID-002", needs=Ability.OWN_CLUSTER, source=RESOURCES)
def test_huge_counts(scheduler):
    """A request so large that it overflows an integer MUST be refused, and MUST NOT block other work."""
    huge = [Work(gpus=2**32 + 1), Work(gpus=2**62), Work(kind="job", pods=4, gpus=2**62)]

    gets_nothing(scheduler, *huge)


@pytest.mark.check("INVALID-003", needs=SHARING, source=KAI_SHARING)
def test_share_out_of_range(scheduler):
    """A share of more than a card MUST be refused, not altered."""
    gets_nothing(scheduler, Work(share=1.5))


@pytest.mark.check("INVALID-004", needs=SHARING, source=KAI_SHARING)
def test_share_not_a_number(scheduler):
    """A share or an amount of memory that is negative or not a number MUST be rejected when it is submitted."""
    malformed = [*(Work(share=text) for text in ("half", "NaN", "-1")), Work(memory="lots"), Work(memory=-1)]

    for work in gets_nothing(scheduler, *malformed):
        eventually(work.is_rejected)


@pytest.mark.check("INVALID-005", needs=SHARING, source=HAMI_MEMORY)
def test_more_memory_than_any_card(scheduler, pool):
    """A request for more memory than a card has MUST be refused, not altered."""
    gets_nothing(scheduler, Work(memory=pool.card_memory + 1000), Work(memory=2**32 + 1000))


@pytest.mark.check("INVALID-006", needs=(*SHARING, Feature.CORE_SHARING), source=HAMI_CORES)
def test_cores_out_of_range(scheduler):
    """A request for more than all the cores of a card MUST be refused, not altered."""
    gets_nothing(scheduler, Work(memory=1000, cores=120))


@pytest.mark.check("INVALID-007", needs=(Feature.QUOTA, Ability.OWN_CLUSTER), source=KUEUE_API)
def test_queue_that_is_its_own_parent(scheduler):
    """A cycle of queues MUST be refused or left unused, and MUST NOT block other work."""
    scheduler.default_queue()
    cyclic = scheduler.cyclic_queue()
    # As a gang of one, the work reaches the scheduler before the bystanders do.
    lost = scheduler.submit(Work(queue=cyclic, gang=scheduler.prefers_groups), may_be_rejected=True)

    for _ in range(2):  # the first may be scheduled before the component sees the cycle
        scheduler.run(Work(name="bystander"))
    consistently(lost.is_unassigned)


@pytest.mark.check("INVALID-008", needs=(Feature.CHART, Feature.WEBHOOK), source=WEBHOOK_API)
def test_webhook_refuses_an_invalid_object(scheduler):
    """A component's webhook MUST refuse an object that breaks its rules."""
    reason = scheduler.rejection_of_invalid_object()

    assert "denied the request" in reason, f"the object was not denied: {reason or 'it was accepted'}"
