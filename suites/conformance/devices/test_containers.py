"""What a container really gets. Only a real kubelet can show that."""

import pytest

from gpu_conformance import SHOW_CARDS, Ability, Feature, Work

DEVICE_PLUGINS = "https://kubernetes.io/docs/concepts/extend-kubernetes/compute-storage-net/device-plugins/#device-plugin-registration"
AI_CONFORMANCE = "https://github.com/cncf/k8s-ai-conformance/blob/main/docs/AIConformance-1.37.yaml"

SHARING = (Ability.REAL_KUBELET, Feature.SHARING, Feature.MIXED_SHARING)
ISOLATION = {"supports": "secure_accelerator_access"}


@pytest.mark.smoke
@pytest.mark.check("DEVICE-001", needs=Ability.REAL_KUBELET, **ISOLATION, source=DEVICE_PLUGINS)
def test_containers_get_distinct_devices(scheduler, pool):
    """Containers with whole GPUs MUST each get as many as they asked for, and none that another has."""
    pool.use(1)
    pool.require(gpus=2)

    given = scheduler.run(Work(pods=2, gpus=pool.gpus // 2, command=SHOW_CARDS)).devices()

    assert [len(cards) for cards in given.values()] == [pool.gpus // 2] * 2, given
    assert len({card for cards in given.values() for card in cards}) == pool.gpus // 2 * 2, given


@pytest.mark.check("DEVICE-002", needs=Ability.REAL_KUBELET, **ISOLATION, source=AI_CONFORMANCE)
def test_no_request_no_device(scheduler, pool):
    """A pod that asks for no GPU MUST see none."""
    pool.use(1)
    (with_gpu,) = scheduler.run(Work(gpus=1, command=SHOW_CARDS)).devices().values()
    (without,) = scheduler.run(Work(gpus=0, command=SHOW_CARDS)).devices().values()

    assert with_gpu, "a pod that asked for a GPU sees none either, so this shows nothing"
    assert not without, f"a pod that asked for no GPU sees {without}"


@pytest.mark.check("DEVICE-003", profile="sharing", needs=SHARING, **ISOLATION, source=AI_CONFORMANCE)
def test_shared_card_is_not_another_pods_whole_card(scheduler, pool):
    """A pod with a share MUST see one card, and not one that another pod has whole."""
    pool.use(1)
    pool.require(gpus=2)
    (whole,) = scheduler.run(Work(gpus=pool.gpus - 1, command=SHOW_CARDS)).devices().values()

    (shared,) = scheduler.run(Work(share=0.5, command=SHOW_CARDS)).devices().values()

    assert len(shared) == 1, f"it sees {shared}"
    assert shared[0] not in whole, f"it sees {shared[0]}, which another pod has whole"
