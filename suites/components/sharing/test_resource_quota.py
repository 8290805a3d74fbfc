"""HAMi's ResourceQuota for GPU memory."""

import pytest

from gpu_conformance import Ability, Feature, Work, eventually

RESOURCE_QUOTA = "https://project-hami.io/docs/userguide/nvidia-device/using-resourcequota"

ONE_CARD = (Feature.SHARING, Ability.FAKE_NODES)


@pytest.mark.check(
    "SHARE-016",
    components="hami",
    needs=(*ONE_CARD, Feature.NAMESPACE_QUOTA, Ability.OWN_CLUSTER),
    source=RESOURCE_QUOTA,
)
def test_resource_quota_counts_memory(scheduler, pool):
    """A namespace MUST get exactly the GPU memory in its ResourceQuota, counted on every card and in every form."""
    pool.reshape(2, memory=10_000)
    scheduler.limit_namespace(memory=8000)
    first, _ = scheduler.run(Work(gpus=2, memory=3000)), scheduler.run(Work(share=0.2))

    extra = scheduler.expect_refused(Work(share=0.1))
    eventually(scheduler.submit(Work(memory=1000), may_be_rejected=True).is_refused)

    first.delete()
    eventually(extra.is_running)
