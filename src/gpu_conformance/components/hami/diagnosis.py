"""Checks HAMi's node locks, and compares its metrics with the annotations on the pods."""

from collections.abc import Iterator

from gpu_conformance.components.hami.devices import CORES, LOCK, MEMORY_PERCENT, SHARES, cards_of, grants
from gpu_conformance.devices.scheme import Amount
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.capacity import card_usage
from gpu_conformance.diagnose.extension import Extension, read_from_pod
from gpu_conformance.diagnose.finding import Symptom
from gpu_conformance.diagnose.readers.hami_metrics import read_hami_metrics
from gpu_conformance.diagnose.snapshot import Snapshot
from gpu_conformance.diagnose.view import SETTLING_SECONDS, View
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api, path_of
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.kube.objects import dig

_UNITS = {"memory": "MiB", "cores": "% of cores", "sharers": "sharers"}


def _fetch_metrics(api: Api, snapshot: Snapshot) -> None:
    pods = [obj for obj in snapshot.objects if types.type_of(obj) == types.POD and objects.is_true(obj, "Ready")]
    for pod in pods:
        if objects.labels(pod).get("app.kubernetes.io/component") == "hami-scheduler" and not snapshot.metrics:
            containers = dig(pod, "spec", "containers", default=())
            flags = [flag for container in containers for key in ("command", "args") for flag in container.get(key, ())]
            ports = [flag.rpartition(":")[2] for flag in flags if flag.startswith("--metrics-bind-address=")]
            port = next(filter(str.isdigit, ports), "9395")
            text = read_from_pod(api, snapshot, "HAMi's metrics", f"{path_of(pod)}:{port}/proxy/metrics")
            snapshot.metrics += read_hami_metrics(text, [])


EXTENSION = Extension(annotations=r"hami\.(io|sh)/", fetch=_fetch_metrics)


def observe(view: View) -> Iterator[Symptom]:
    pods = [pod for pod in view.all(types.POD) if not objects.is_finished(pod)]
    bound = card_usage(SHARES, [pod for pod in pods if objects.node_of(pod)])
    for node in view.all(types.NODE):
        yield from _stale_lock(view, node)
        for card in cards_of(node):
            for measure, unit in _UNITS.items():
                used, size = getattr(bound.get(card.uuid, Amount()), measure), getattr(card.size, measure)
                if 0 < size < used:
                    evidence = f"pods hold {used:g} {unit} of card {card.uuid}, which has {size:g}"
                    yield Symptom("card-overcommitted", objects.title(node), evidence)
    for pod in pods:
        yield from _altered_request(pod)
    yield from _metrics(view, card_usage(SHARES, pods) if view.snapshot.metrics else {})


def _stale_lock(view: View, node: Obj) -> Iterator[Symptom]:
    if not (lock := objects.annotations(node).get(LOCK)):
        return
    stamp, namespace, name = [*lock.split(","), "", ""][:3]
    holder, age = view.get(types.POD, name, namespace), view.age(stamp) or 0
    severity = None
    if holder and objects.is_finished(holder):
        evidence = f"{objects.title(holder)} has held the lock since {stamp}, and has {objects.phase(holder)}"
    elif name and view.lacks(types.POD, name, namespace):
        # HAMi takes over the lock of a pod that is gone, but only in recent releases.
        evidence = f"the lock of {stamp} names the pod {namespace}/{name}, which is gone"
        severity = view.severity_by_age(stamp, SETTLING_SECONDS, "warning")
    elif age > SETTLING_SECONDS:
        evidence = f"the lock has been held for at least {age:.0f} s" + (f", by {namespace}/{name}" if name else "")
    else:
        return
    yield Symptom("hami-node-locked", objects.title(node), evidence, severity=severity)


def _altered_request(pod: Obj) -> Iterator[Symptom]:
    granted = [share for entry in grants(pod) for _, share in entry]
    for container in dig(pod, "spec", "containers", default=()):
        for resource in (CORES, MEMORY_PERCENT):
            if (asked := objects.container_request(container, resource)) <= 100:
                continue
            evidence = f"container {container.get('name')} asks for {resource}: {asked:g}"
            if granted:
                share = max(granted, key=lambda share: share.cores)
                evidence += f", and HAMi recorded {share.cores:g}% of cores and {share.memory:g} MiB"
                yield Symptom("request-altered", objects.title(pod), evidence)
            else:
                step = f"Keep {resource} at 100 or below; it is per card."
                evidence += ", above 100"
                yield Symptom("request-impossible", objects.title(pod), evidence, resource, next_step=step)


def _metrics(view: View, used: dict[str, Amount]) -> Iterator[Symptom]:
    for metric in view.snapshot.metrics:
        held = getattr(used.get(metric.card, Amount()), metric.measure) if metric.measure in _UNITS else metric.value
        # Where only some pods are known, the others may hold the rest.
        if held - metric.value >= 1 or (metric.value - held >= 1 and view.knows_all(types.POD)):
            reported = f"{metric.value:g} {_UNITS[metric.measure]}"
            evidence = f"card {metric.card}: the metric says {reported}, the pods {held:g}"
            yield Symptom("metric-wrong", f"Node {metric.node}", evidence)
