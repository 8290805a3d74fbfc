import threading

import pytest

from gpu_conformance.checks import catalogue, declare
from gpu_conformance.deployment.demands import Demand
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.model.features import Ability


def test_workers_that_share_real_nodes_take_turns_on_them(tmp_path):
    first, second = (Worker(index, 2, tmp_path, real_pools=1, has_stand_ins=True) for index in range(2))
    begun = []

    def come(demand):
        with second.turn(demand):
            begun.append(demand)

    with first.turn(Demand()):
        come(Demand(takes_real_pool=False))
        waiting = threading.Thread(target=come, args=[Demand()])
        waiting.start()
        waiting.join(0.3)
        assert begun == [Demand(takes_real_pool=False)]
    waiting.join()
    assert len(begun) == 2


def test_a_late_worker_divides_the_nodes_that_the_first_one_found_free(tmp_path):
    assert Worker(1, 2, tmp_path).agree(["gpu-1", "gpu-2"]) == ["gpu-1", "gpu-2"]
    assert Worker(0, 2, tmp_path).agree(["gpu-1"]) == ["gpu-1", "gpu-2"]


@pytest.mark.parametrize(
    ("running", "coming", "waits"),
    [
        ("ALLOC-001 kai", "ALLOC-002 kai", False),
        ("ALLOC-001 hami", "ALLOC-002 hami", True),
        ("ALLOC-001 kai", "RECLAIM-001 kai", True),
        ("RECLAIM-001 kueue", "RECLAIM-001 kai", False),
        ("TOGETHER-001 kueue", "RECLAIM-001 kai", True),
        ("ALLOC-001 kueue", "RECOVER-001 kai", True),
        ("ALLOC-001 kueue", "LIFE-001 kai", True),
        ("ALLOC-001 kai", "TOPO-006 kueue", True),
        ("ALLOC-001 kueue", "READY-002 kubernetes", True),
        ("ALLOC-001 kueue", "USERS-001 kai", True),
    ],
)
def test_on_one_cluster_a_case_waits_for_those_that_it_could_disturb(tmp_path, running, coming, waits):
    def users(scheduler):
        """A user's own check MUST be taken at its word."""

    checks = {check.id: check for check in [*catalogue(), declare(users, "USERS-001", needs=Ability.OWN_CLUSTER)]}
    has_begun = threading.Event()

    def turn(worker, case):
        id, component = case.split()
        return Worker(worker, 2, tmp_path).turn(Demand.of(checks[id], component))

    def come():
        with turn(1, coming):
            has_begun.set()

    with turn(0, running):
        threading.Thread(target=come).start()
        assert has_begun.wait(0.3 if waits else 30) != waits
    assert has_begun.wait(30)


def test_workers_that_must_restart_a_component_wait_for_each_other(tmp_path):
    check, order = next(check for check in catalogue() if check.id == "ALLOC-001"), []
    first, second = (Worker(index, 2, tmp_path) for index in range(2))

    def restart():
        with second.turn(Demand.of(check, "kai")):
            second.go_alone()
            order.append("second alone")

    with first.turn(Demand.of(check, "kai")):
        waiting = threading.Thread(target=restart)
        waiting.start()
        waiting.join(0.3)
        order.append("first's case")
        first.go_alone()
    waiting.join()

    assert order == ["first's case", "second alone"]
