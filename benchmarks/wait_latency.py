"""From a change of a pod to `eventually` returning, against a bare watch that sees the same event.

The writer and the bare watch each have a process, so that neither shares the interpreter's lock with the wait.
"""

import json
import multiprocessing
import time
from multiprocessing.connection import Connection
from pathlib import Path

from benchmarks.ratios import NotMeasured, Options, Ratio, embedded_cluster
from gpu_conformance.harness.recorder import Recorder
from gpu_conformance.kube import objects
from gpu_conformance.kube.connect import connect
from gpu_conformance.kube.kinds import POD, Obj
from gpu_conformance.kube.waits import Condition, Observer, Seen, eventually, observed
from gpu_conformance.model.limits import USUAL
from gpu_conformance.model.work import Work
from gpu_conformance.traffic.backlog import percentile
from gpu_conformance.traffic.workload import Workload

EVENTS = 500
LABEL = "round"
PAUSE_SECONDS = 0.02
"""So that the wait is asleep when the event comes."""


def write(kubeconfig: Path, pod: Obj, pipe: Connection) -> None:
    api = connect(kubeconfig)
    while True:
        value = pipe.recv()
        time.sleep(PAUSE_SECONDS)
        sent = time.monotonic()
        api.patch(pod, {"metadata": {"labels": {LABEL: value}}})
        pipe.send(sent)


def watch(kubeconfig: Path, pod: Obj, pipe: Connection) -> None:
    stream = connect(kubeconfig).open("GET", POD.path(objects.namespace(pod)), {"watch": 1})
    last, rest = None, b""
    for chunk in stream.stream(1 << 20):
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            if (value := objects.labels(json.loads(line)["object"]).get(LABEL)) != last:
                pipe.send(time.monotonic())
                last = value


def answer(pipe: Connection) -> float:
    if not pipe.poll(USUAL.react):
        raise NotMeasured("the writer or the bare watch has stopped")
    return float(pipe.recv())


def measure(options: Options) -> list[Ratio]:
    with embedded_cluster("kubernetes", options) as environment:
        cluster, scheduler = environment.cluster, environment.installations["kubernetes"].scheduler()
        recorder = Recorder(cluster, scheduler.component)

        def has_label(workload: Workload, value: str) -> Condition:
            return Condition(
                "it has the label", cluster.cache, lambda: Seen(objects.labels(workload.pods[0]).get(LABEL) == value)
            )

        with recorder.listening(), observed(Observer(abort=recorder.abort)):
            workload, context = scheduler.run(Work()), multiprocessing.get_context("spawn")
            (writer, writer_end), (watcher, watcher_end) = context.Pipe(), context.Pipe()
            helpers = [
                context.Process(target=target, args=(cluster.kubeconfig, workload.pods[0], end), daemon=True)
                for target, end in ((write, writer_end), (watch, watcher_end))
            ]
            ours, bare = [], []
            try:
                for helper in helpers:
                    helper.start()
                for value in map(str, range(EVENTS + 1)):
                    writer.send(value)
                    eventually(has_label(workload, value))
                    returned, sent = time.monotonic(), answer(writer)
                    ours.append(returned - sent)
                    bare.append(answer(watcher) - sent)
            finally:
                for helper in filter(lambda each: each.is_alive(), helpers):
                    helper.kill()
    # The first event also waits for the helpers to start.
    waited, watched = (1000 * percentile(times[1:], 95) for times in (ours, bare))
    return [Ratio("Event to wait, p95 / bare watch", waited, watched, "ms", 1.5)]
