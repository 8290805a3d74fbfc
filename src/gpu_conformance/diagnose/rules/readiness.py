"""An install converges: its objects settle, its webhooks answer, and `ready` has something behind it."""

from collections import defaultdict
from collections.abc import Iterator

from gpu_conformance.cluster import objects
from gpu_conformance.cluster.kinds import Obj
from gpu_conformance.cluster.objects import condition, condition_text, dig
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Observation, Severity
from gpu_conformance.diagnose.rules.operands import NFD_WORKER, OPERAND
from gpu_conformance.diagnose.versions import component_of
from gpu_conformance.diagnose.view import SETTLING_SECONDS, STARTING_SECONDS, View, created

_UNSETTLED = {"Deployed": "False", "Available": "False", "DependenciesFulfilled": "False", "Reconciling": "True"}


def observe(view: View) -> Iterator[Observation]:
    for obj in view.all(types.KAI_CONFIG) + view.all(types.KAI_SHARD):
        yield from _unsettled(view, obj)
    for policy in view.all(types.CLUSTER_POLICY):
        yield from _policy(view, policy)
    for deployment in view.all(types.DEPLOYMENT):
        yield from _unavailable(view, deployment)
    yield from _webhooks(view)
    yield from _table_without_operands(view)


def _unsettled(view: View, obj: Obj) -> Iterator[Observation]:
    for kind, bad in _UNSETTLED.items():
        if (found := condition(obj, kind)).get("status") == bad:
            evidence = condition_text(found) + (
                ", although Available=True" if objects.is_true(obj, "Available") else ""
            )
            limit = SETTLING_SECONDS if objects.is_true(obj, "Available") else STARTING_SECONDS
            severity = view.once_lasted(found.get("lastTransitionTime"), limit)
            yield Observation("not-settled", objects.title(obj), evidence, severity=severity, component="kai")
            return
    if "status" not in obj and view.snapshot.taken_at:
        severity = view.once_lasted(created(obj), STARTING_SECONDS)
        yield Observation("not-settled", objects.title(obj), "its operator has written no status", severity=severity)


def _policy(view: View, policy: Obj) -> Iterator[Observation]:
    subject, state = objects.title(policy), dig(policy, "status", "state")
    ready, error = condition(policy, "Ready"), condition(policy, "Error")
    operands = [each for each in view.all(types.DAEMON_SET) if OPERAND.match(objects.name(each))]
    wanted = [dig(each, "status", "desiredNumberScheduled") for each in operands]
    if state == "notReady" or error.get("status") == "True":
        since = error.get("lastTransitionTime") or created(policy)
        evidence = f"its state is {state}" + (f", with {condition_text(error)}" if error else "")
        yield Observation("operator-not-ready", subject, evidence, severity=view.once_lasted(since, SETTLING_SECONDS))
    elif state == "ready" and ready.get("reason") in ("NFDLabelsMissing", "NoGPUNodes"):
        yield Observation("ready-but-empty", subject, f"its state is ready, with {condition_text(ready)}")
    elif state == "ready" and set(wanted) == {0}:
        yield Observation("ready-but-empty", subject, f"its state is ready, and all {len(wanted)} operands want 0 pods")
    elif not state and view.snapshot.taken_at:
        severity = view.once_lasted(created(policy), STARTING_SECONDS)
        yield Observation("not-settled", subject, "gpu-operator has written no status", severity=severity)


def _unavailable(view: View, deployment: Obj) -> Iterator[Observation]:
    if "status" in deployment and not dig(deployment, "status", "availableReplicas") and component_of(deployment)[0]:
        replicas = dig(deployment, "spec", "replicas", default=1)
        since = condition(deployment, "Available").get("lastTransitionTime") or created(deployment)
        severity = view.once_lasted(since, SETTLING_SECONDS) if replicas else None
        evidence = f"0 of {replicas} replicas are available" if replicas else "it is scaled to 0"
        yield Observation("component-down", objects.title(deployment), evidence, objects.name(deployment), severity)


def _webhooks(view: View) -> Iterator[Observation]:
    served: dict[tuple[str, str], bool] = defaultdict(bool)
    for each in view.all(types.ENDPOINT_SLICE):
        service = objects.namespace(each), objects.labels(each).get("kubernetes.io/service-name", "")
        served[service] |= any(dig(end, "conditions", "ready", default=True) for end in each.get("endpoints", ()))
    for each in view.all(types.ENDPOINTS):
        served[objects.namespace(each), objects.name(each)] |= any(s.get("addresses") for s in each.get("subsets", ()))
    for configuration in view.all(types.MUTATING_WEBHOOKS) + view.all(types.VALIDATING_WEBHOOKS):
        for webhook in configuration.get("webhooks", ()):
            namespace, name = (
                dig(webhook, "clientConfig", "service", key, default="") for key in ("namespace", "name")
            )
            known = view.knows_all(types.ENDPOINT_SLICE, namespace) or view.knows_all(types.ENDPOINTS, namespace)
            if name and not served.get((namespace, name), not known):
                ignored = webhook.get("failurePolicy") == "Ignore"
                effect = "requests pass unchanged" if ignored else "requests that it covers are refused"
                evidence = f"Service {namespace}/{name} has no ready endpoint, so {effect}"
                severity: Severity | None = "warning" if ignored else None
                yield Observation("webhook-no-endpoints", objects.title(configuration), evidence, name, severity)


def _table_without_operands(view: View) -> Iterator[Observation]:
    rows = view.snapshot.pod_rows
    workers = [row for row in rows if NFD_WORKER.search(row.name)]
    operator = [row for row in rows if row.name.startswith("gpu-operator-") and "feature-discovery" not in row.name]
    if workers and operator and not view.all(types.CLUSTER_POLICY) and not any(OPERAND.match(r.name) for r in rows):
        evidence = f"the table has gpu-operator and {len(workers)} NFD workers, and no operand"
        yield Observation("ready-but-empty", f"Pod {operator[0].name}", evidence, severity="warning")
