"""What a failed case leaves for the reader: objects, events, logs and a diagnosis."""

from collections.abc import Callable
from dataclasses import replace

import yaml

from gpu_conformance.adapter import registry
from gpu_conformance.adapter.jobs import JobController
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.errors import HarnessError
from gpu_conformance.harness.audit import recovers_panics
from gpu_conformance.harness.case_run import CaseRun
from gpu_conformance.kube import describe, objects
from gpu_conformance.kube.kinds import CLAIM, EVENT, JOB, POD, Obj
from gpu_conformance.model import history
from gpu_conformance.model.history import Event, NodeSeen, PodSeen
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.rules import story
from gpu_conformance.text import HIDDEN

LOG_LINES = 150
LOGS_AT_MOST, NODES_AT_MOST = 12, 20


def gather(run: CaseRun) -> dict[str, str]:
    """Texts by file name. What cannot be read says so, and does not hide the rest."""
    api, cache, component = run.cluster.api, run.cluster.cache, run.adapter
    namespaces, others = run.namespaces, [each.component for each in run.controllers.installations.values()]
    job_types = [each.job_type for each in others if isinstance(each, JobController)]

    def own_objects() -> str:
        found = [
            obj
            for kind in (POD, JOB, CLAIM, *component.kinds, *job_types)
            for namespace in (namespaces if kind.namespaced else [""])
            for obj in api.items(kind, namespace)
        ]
        return yaml.safe_dump_all(scrubbed([_disclosure().masked(obj) for obj in [*found, *_nodes(run)]]))

    def component_pods() -> str:
        return "\n".join(describe.pod_line(pod) for pod in component.pods(cache))

    def events() -> str:
        found = [each for space in filter(None, (*namespaces, component.namespace)) for each in api.items(EVENT, space)]
        return "\n".join(sorted(map(_event_line, found))[-200:])

    readers: dict[str, Callable[[], str]] = {
        "history.txt": lambda: "".join(f"{line}\n" for line in story.lines(list(run.recorder.history))),
        "objects.yaml": own_objects,
        "events.txt": events,
        "component-pods.txt": component_pods,
    }
    pods = [pod for each in dict.fromkeys([*others, component]) for pod in each.pods(cache)]
    pods = [pod for pod in pods if recovers_panics(pod) or not objects.is_true(pod, "Ready")]
    containers = [(pod, each) for pod in pods for each in describe.container_statuses(pod)]
    for pod, container in containers[:LOGS_AT_MOST]:
        for previous in [False, True] if container.get("restartCount") or describe.has_crashed(pod) else [False]:
            file = f"{objects.name(pod)}-{container['name']}{'-previous' if previous else ''}.log"
            readers[file] = _log_reader(run, pod, container["name"], previous)
    texts = {}
    for file, read in readers.items():
        try:
            texts[file] = read()
        except HarnessError as error:
            texts[file] = f"This could not be read: {error}"
    return {file: text for file, text in texts.items() if text}


def _nodes(run: CaseRun) -> list[Obj]:
    """Of someone else's cluster, only those that the case is about."""
    nodes = run.cluster.gpu_nodes(run.adapter.pool)
    named = {each.node for each in run.by_node if each.status in ("failed", "other")} or run.cluster.usable
    return (
        [node for node in nodes if named and objects.name(node) in named][:NODES_AT_MOST]
        if run.cluster.is_shared
        else nodes
    )


def saved_history(run: CaseRun) -> str:
    """Scrubbed value by value, because scrubbing the text could break its JSON."""
    with run.cluster.cache.changed:
        events = history.with_length(run.recorder.history, run.recorder.event_count)
    return history.dumps(scrubbed([_masked(event, is_of_a_site=bool(run.site)) for event in events]))


def _masked(event: Event, *, is_of_a_site: bool) -> Event:
    """A check's own pods stay as they are, because the rules may read any of their annotations."""
    match event.what:
        case PodSeen(pod, owner) as seen if owner != "case" or is_of_a_site:
            return replace(event, what=replace(seen, pod=_with_masked_metadata(pod)))
        case NodeSeen(node) as seen:
            return replace(event, what=replace(seen, node=_with_masked_metadata(node)))
    return event


def _with_masked_metadata(obj: Obj) -> Obj:
    return obj | {"metadata": _disclosure().masked(obj["metadata"])}


def _disclosure() -> Disclosure:
    return Disclosure(registry.adapters(), registry.public_annotations(), is_typed=True)


def diagnosis(run: CaseRun) -> tuple[str, ...]:
    """With no hint of a known defect: the failure's own message is better evidence for or against one."""
    from gpu_conformance import diagnose
    from gpu_conformance.diagnose import live

    if run.by_node:  # each node's result has its cause and its next step
        return ()
    try:
        findings = diagnose.findings_for(live.take(run.cluster.api), known=())
    except HarnessError as error:
        return (f"no diagnosis: {error}",)
    # A node that the check has reshaped is no cause.
    findings = [each for each in findings if (each.code, each.severity) != ("gpu-missing", "info")]
    return tuple(
        f"{each.code} on {each.subject}: {'; '.join(each.evidence[:3])}. Next: {each.next_step}"
        for each in findings[:5]
    )


def _log_reader(run: CaseRun, pod: Obj, container: str, previous: bool) -> Callable[[], str]:
    def read() -> str:
        log = run.cluster.api.log(pod, container, tailLines=LOG_LINES, previous=str(previous).lower())
        # The suite has not seen the values of someone else's installation, and a program may log its arguments.
        for private in _disclosure().private(pod["spec"]) if run.cluster.is_shared else ():
            for part in _disclosure().telling_parts(private):
                log = log.replace(part, HIDDEN)
        return log

    return read


def _event_line(event: Obj) -> str:
    when = event.get("lastTimestamp") or event.get("eventTime") or event["metadata"]["creationTimestamp"]
    about = event["involvedObject"]
    return f"{when} {about.get('kind')}/{about.get('name')} {event.get('reason')}: {event.get('message', '')}"
