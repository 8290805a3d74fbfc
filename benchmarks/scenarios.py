"""Ten scenarios on Kueue, played by the harness and by a kubectl script, on one cluster and with the same manifests."""

import statistics
import time
from collections.abc import Callable

from benchmarks.players import HarnessPlayer, Player, ScriptPlayer
from benchmarks.ratios import Options, Ratio, embedded_cluster, scratch
from gpu_conformance.model.work import Work
from gpu_conformance.traffic.pool import Pool

ROUNDS = 3


def one_pod_fits(play: Player, pool: Pool) -> None:
    play.run("pod", Work(queue=play.queue(pool.gpus)))


def whole_nodes_fit(play: Player, pool: Pool) -> None:
    play.run("pods", Work(pods=len(pool.nodes), gpus=pool.smallest, queue=play.queue(pool.gpus)))


def pod_larger_than_a_node_is_refused(play: Player, pool: Pool) -> None:
    play.find_no_node("pod", Work(gpus=pool.largest + 1, queue=play.queue(2 * pool.gpus)))


def full_node_refuses(play: Player, pool: Pool) -> None:
    queue, node = play.queue(2 * pool.gpus), pool.nodes[0]
    play.run("filler", Work(gpus=pool.size(node), nodes=(node,), queue=queue))
    play.find_no_node("pod", Work(nodes=(node,), queue=queue))


def gang_runs_whole(play: Player, pool: Pool) -> None:
    play.run("gang", Work(pods=4, gang=True, queue=play.queue(4)))


def gang_waits_for_the_last_gpu(play: Player, _: Pool) -> None:
    queue = play.queue(4)
    play.run("blocker", Work(queue=queue))
    play.find_no_quota("gang", Work(pods=4, gang=True, queue=queue))
    play.delete("blocker")
    play.await_running("gang")


def quota_refuses(play: Player, _: Pool) -> None:
    play.find_no_quota("gang", Work(pods=2, gang=True, queue=play.queue(1)))


def quotas_are_apart(play: Player, _: Pool) -> None:
    one, other = play.queue(2), play.queue(2)
    play.run("first", Work(gpus=2, queue=one))
    play.find_no_quota("second", Work(pods=2, gang=True, queue=one))
    play.run("third", Work(gpus=2, queue=other))


def deletion_frees_quota(play: Player, _: Pool) -> None:
    queue = play.queue(2)
    play.run("first", Work(gpus=2, queue=queue))
    play.find_no_quota("second", Work(pods=2, gang=True, queue=queue))
    play.delete("first")
    play.await_running("second")


def deletion_frees_a_node(play: Player, pool: Pool) -> None:
    node = pool.nodes[0]
    work = Work(gpus=pool.size(node), nodes=(node,), queue=play.queue(2 * pool.gpus))
    play.run("first", work)
    play.delete("first")
    play.run("second", work)


SCENARIOS: tuple[Callable[[Player, Pool], None], ...] = (
    one_pod_fits,
    whole_nodes_fit,
    pod_larger_than_a_node_is_refused,
    full_node_refuses,
    gang_runs_whole,
    gang_waits_for_the_last_gpu,
    quota_refuses,
    quotas_are_apart,
    deletion_frees_quota,
    deletion_frees_a_node,
)


def measure(options: Options) -> list[Ratio]:
    """The two take turns. The first round fills kubectl's discovery cache and opens the watches, and is left out."""
    totals: list[tuple[float, float]] = []
    with embedded_cluster("kueue", options) as environment, scratch() as folder:
        kueue = environment.installations["kueue"]
        for number in range(ROUNDS + 1):
            ours = theirs = 0.0
            for scenario in SCENARIOS:
                start = time.monotonic()
                with HarnessPlayer(kueue).playing() as play:
                    scenario(play, play.pool)
                ours += time.monotonic() - start
                scenario(script := ScriptPlayer(kueue.scheduler(), folder), play.pool)
                theirs += script.seconds_to_play()
            print(f"round {number}: harness {ours:.1f} s, kubectl {theirs:.1f} s", flush=True)
            totals.append((ours, theirs))
    ours, theirs = map(statistics.median, zip(*totals[1:], strict=True))
    return [Ratio("Ten scenarios / kubectl script", ours, theirs, "s", 1 / 2)]
