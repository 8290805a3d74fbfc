import heapq

from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.deployment.demands import Demand
from gpu_conformance.deployment.dispatch import OneCluster, OwnClusters, order

NAMES = st.frozensets(st.sampled_from(["kai", "kueue", "volcano", "hami"]), max_size=2)
DEMANDS = st.builds(
    Demand,
    NAMES,
    st.integers(1, 60),
    alone=st.booleans(),
    takes_real_pool=st.booleans(),
    controllers=st.frozensets(st.just("lws")),
    is_readiness=st.booleans(),
)


def of(names, seconds=1, **fields):
    return Demand(frozenset(names.split()), seconds, **fields)


def played(dispatcher, demands, workers):
    """Returns the cases that each worker gets, if each case takes its recorded time."""
    waiting, given = sorted(demands, key=order), {worker: [] for worker in range(workers)}
    free = [(0, worker) for worker in given]
    while free:
        now, worker = heapq.heappop(free)
        position = dispatcher.next(worker, waiting, {other: given[other][-1:] for _, other in free})
        if position is not None:
            given[worker].append(case := waiting.pop(position))
            heapq.heappush(free, (now + case.seconds, worker))
    return list(given.values())


def installed(demands, workers):
    given = played(OwnClusters(demands, workers), demands, workers)
    return [sorted({name for case in cases for name in case.components}) for cases in given]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(DEMANDS, max_size=14), st.integers(1, 6), st.integers(1, 6))
def test_every_case_is_given_out_once(demands, workers, real_pools):
    for dispatcher in (OwnClusters(demands, workers), OneCluster(workers, real_pools)):
        given = [case for cases in played(dispatcher, demands, workers) for case in cases]

        assert sorted(map(id, given)) == sorted(map(id, demands))


def test_a_worker_that_has_finished_helps_only_where_that_is_worth_an_install():
    assert installed([*[of("kai", 5)] * 40, of("hami", 5)], 2) == [["kai"], ["hami", "kai"]]
    assert installed([*[of("kai", 5)] * 4, of("hami", 5)], 2) == [["kai"], ["hami"]]


def test_a_case_of_two_components_goes_to_a_worker_that_has_one_of_them():
    demands = [of("kai", 9), of("kueue", 8), of("hami", 1), of("kai kueue")]

    assert installed(demands, 3) == [["kai"], ["kai", "kueue"], ["hami"]]


def test_a_worker_with_several_components_takes_turns_between_them():
    demands = [of("kai"), of("hami")] * 3

    (cases,) = played(OwnClusters(demands, 1), demands, 1)

    assert {cases[0], cases[1]} == {of("kai"), of("hami")}


def test_a_result_comes_before_any_install_and_cases_that_need_none_fill_the_end():
    demands = [of(""), of("kai", 2), of("kai", 9), of("kai", is_readiness=True), of("", is_readiness=True)]

    assert played(OwnClusters(demands, 1), demands, 1) == [demands[::-1]]


def test_a_worker_keeps_to_the_scheduler_that_its_job_controllers_are_set_for():
    kai, kueue = (of(name, controllers=frozenset({"lws"})) for name in ("kai", "kueue"))
    demands = [kai, kueue] * 3

    for dispatcher in (OwnClusters(demands, 1), OneCluster(1, 1)):
        assert played(dispatcher, demands, 1) == [[kai] * 3 + [kueue] * 3]


def test_on_one_cluster_workers_keep_to_different_components_and_what_runs_alone_comes_last():
    kai, kueue, choose = of("kai"), of("kueue"), OneCluster(2, 2).next
    waiting = [of("hami", 8, alone=True), kueue, kai, kai]

    assert choose(0, waiting, {}) == 2
    assert choose(0, waiting, {1: [kai]}) == 1
    assert choose(0, waiting[:2], {1: [kueue]}) == 1
    assert choose(0, waiting[:1], {1: [kueue]}) == 0


def test_only_workers_with_real_nodes_take_the_cases_that_need_them_and_take_those_first():
    waiting = [of("kai", alone=True, takes_real_pool=False), of("kai", takes_real_pool=False), of("kai")]
    choose = OneCluster(2, 1).next

    assert choose(0, waiting, {}) == 2
    assert choose(1, waiting, {}) == 1
    assert choose(1, waiting[::2], {}) is None
