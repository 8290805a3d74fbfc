import threading

from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.checks import catalogue
from gpu_conformance.deployment.lanes import Demand, lanes, next_case
from gpu_conformance.deployment.sharing import Worker

NAMES = st.frozensets(st.sampled_from(["kai", "kueue", "volcano", "hami"]), max_size=2)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.builds(Demand, NAMES, st.integers(1, 8)), max_size=12), st.integers(1, 12))
def test_every_case_has_a_worker_and_nothing_unneeded_is_installed(demands, workers):
    found = lanes(demands, workers)

    assert len(found) == workers
    assert all(any(each.components <= lane for lane in found) for each in demands)
    assert frozenset().union(*found) == frozenset().union(*(each.components for each in demands))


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

    assert next_case(waiting, kai | hami, every) == 3
    assert next_case(waiting, kai, every) == 0
    assert next_case(waiting[3:], kai, every) is None


def test_on_one_cluster_the_cases_that_run_alone_come_last():
    checks, kai = {check.id: check for check in catalogue()}, frozenset({"kai"})

    def waiting(one_cluster):
        return [Demand.of(checks[id], "kai", one_cluster=one_cluster) for id in ("RECLAIM-001", "ALLOC-001")]

    assert next_case(waiting(one_cluster=False), kai, [kai]) == 0
    assert next_case(waiting(one_cluster=True), kai, [kai]) == 1
    assert next_case(waiting(one_cluster=True)[:1], kai, [kai]) == 0


def test_a_worker_that_replaces_a_crashed_one_installs_everything(tmp_path):
    demands = [Demand(frozenset({"kai"})), Demand(frozenset({"hami"}))]

    found = [Worker(index, 2, tmp_path, has_lanes=True).lane(demands) for index in range(3)]

    assert list(map(sorted, found)) == [["kai"], ["hami"], ["hami", "kai"]]


def test_on_one_cluster_a_check_that_could_evict_waits_until_it_is_alone(tmp_path):
    checks, order = {check.id: check for check in catalogue()}, []
    first, second, third = (Worker(index, 3, tmp_path) for index in range(3))

    def alone():
        with third.turn(checks["RECLAIM-001"], "kai"):
            order.append("alone")

    with first.turn(checks["ALLOC-001"], "kai"), second.turn(checks["ALLOC-002"], "kueue"):
        waiting = threading.Thread(target=alone)
        waiting.start()
        waiting.join(0.3)
        order.append("side by side")
    waiting.join()

    assert order == ["side by side", "alone"]


def test_workers_that_must_restart_a_component_wait_for_each_other(tmp_path):
    check, order = next(check for check in catalogue() if check.id == "ALLOC-001"), []
    first, second = (Worker(index, 2, tmp_path) for index in range(2))

    def restart():
        with second.turn(check, "kai"):
            second.go_alone()
            order.append("second alone")

    with first.turn(check, "kai"):
        waiting = threading.Thread(target=restart)
        waiting.start()
        waiting.join(0.3)
        order.append("first's case")
        first.go_alone()
    waiting.join()

    assert order == ["first's case", "second alone"]
