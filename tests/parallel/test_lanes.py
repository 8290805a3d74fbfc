import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.checks import catalogue, declare
from gpu_conformance.deployment.demands import (
    Demand,
    lanes,
    next_for_lane,
    next_on_one_cluster,
    next_with_same_controllers,
)
from gpu_conformance.deployment.worker import Worker
from gpu_conformance.model.features import Ability

NAMES = st.frozensets(st.sampled_from(["kai", "kueue", "volcano", "hami"]), max_size=2)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.builds(Demand, NAMES, st.integers(1, 8)), max_size=12), st.integers(1, 12))
def test_every_case_has_a_worker_and_nothing_unneeded_is_installed(demands, workers):
    found = lanes(demands, workers)

    assert len(found) == workers
    assert all(any(demand.components <= lane for lane in found) for demand in demands)
    assert frozenset().union(*found) == frozenset().union(*(demand.components for demand in demands))


def test_spare_workers_go_to_the_component_with_most_to_do():
    demands = [Demand(frozenset({"kai"}))] * 10 + [Demand(frozenset({"hami"}))] * 2

    assert sorted(map(sorted, lanes(demands, 4))) == [["hami"], ["kai"], ["kai"], ["kai"]]


def test_what_the_first_worker_can_manage_alone_is_installed_only_there():
    counts = {"kai": 10, "kueue": 9, "hami": 4, "volcano": 3, "kai kueue": 1}
    demands = [Demand(frozenset(names.split())) for names, count in counts.items() for _ in range(count)]

    assert list(map(sorted, lanes(demands, 2))) == [["hami", "kai", "kueue", "volcano"], ["kai", "kueue"]]


def test_a_worker_takes_the_component_that_is_furthest_behind_and_none_that_it_lacks():
    kai, hami = frozenset({"kai"}), frozenset({"hami"})
    waiting, every = [*[Demand(kai)] * 3, *[Demand(hami)] * 2], [kai | hami, kai]

    assert next_for_lane(waiting, kai | hami, every) == 3
    assert next_for_lane(waiting, kai, every) == 0
    assert next_for_lane(waiting[3:], kai, every) is None


def test_on_one_cluster_workers_keep_to_different_components_and_what_runs_alone_comes_last():
    kai, kueue = Demand(frozenset({"kai"})), Demand(frozenset({"kueue"}))
    waiting = [Demand(frozenset({"hami"}), 8, alone=True), kueue, kai, kai]

    assert next_on_one_cluster(waiting, []) == 2
    assert next_on_one_cluster(waiting, [kai]) == 1
    assert next_on_one_cluster(waiting[:2], [kueue]) == 1
    assert next_on_one_cluster(waiting[:1], [kueue]) == 0
    assert next_on_one_cluster([], []) is None


def test_only_workers_with_real_nodes_take_the_cases_that_need_them_and_take_those_first():
    kai = frozenset({"kai"})
    waiting = [Demand(kai, alone=True, real_nodes=False), Demand(kai, real_nodes=False), Demand(kai)]

    assert next_on_one_cluster(waiting, [], real_nodes=True) == 2
    assert next_on_one_cluster(waiting, [], real_nodes=False) == 1
    assert next_on_one_cluster(waiting[::2], [], real_nodes=False) is None


def test_workers_that_share_real_nodes_take_turns_on_them(tmp_path):
    first, second = (Worker(index, 2, tmp_path, real_pools=1) for index in range(2))
    begun = []

    def come(demand):
        with second.turn(demand):
            begun.append(demand)

    with first.turn(Demand()):
        come(Demand(real_nodes=False))
        waiting = threading.Thread(target=come, args=[Demand()])
        waiting.start()
        waiting.join(0.3)
        assert begun == [Demand(real_nodes=False)]
    waiting.join()
    assert len(begun) == 2


def test_a_worker_keeps_to_the_scheduler_that_its_job_controllers_are_set_for():
    kai, kueue = (Demand(frozenset({name}), sets_controllers=True) for name in ("kai", "kueue"))

    assert next_with_same_controllers([kueue, kai], kai) == 1
    assert next_with_same_controllers([kueue], kai) is None
    assert next_with_same_controllers([Demand()], Demand()) is None


def test_a_late_worker_divides_the_nodes_that_the_first_one_found_free(tmp_path):
    assert Worker(1, 2, tmp_path).agree(["gpu-1", "gpu-2"]) == ["gpu-1", "gpu-2"]
    assert Worker(0, 2, tmp_path).agree(["gpu-1"]) == ["gpu-1", "gpu-2"]


def test_a_worker_that_replaces_a_crashed_one_installs_everything(tmp_path):
    demands = [Demand(frozenset({"kai"})), Demand(frozenset({"hami"}))]

    found = [Worker(index, 2, tmp_path, has_lanes=True).lane(demands) for index in range(3)]

    assert list(map(sorted, found)) == [["kai"], ["hami"], ["hami", "kai"]]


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
