"""The spec and status of a described pod or DaemonSet."""

import re

from gpu_conformance.diagnose.readers.outline import Entry
from gpu_conformance.kube.kinds import Obj

_TOLERATION = re.compile(r"(?P<key>[^=:\s]*)(?:=(?P<value>[^:\s]*))?(?::(?P<effect>\w+))?")


def described_pod(tree: Entry) -> Obj:
    roles = {"containers": tree["Containers"], "initContainers": tree["Init Containers"]}
    named = {role: [each for each in entry.children if each.title] for role, entry in roles.items()}
    spec: Obj = {role: [_container(each) for each in entries] for role, entries in named.items()}
    spec |= {"nodeName": tree["Node"].value.partition("/")[0], "nodeSelector": tree["Node-Selectors"].labels()}
    spec["tolerations"] = [_toleration(line) for line in tree["Tolerations"].lines()]
    spec["schedulingGates"] = [{"name": line} for line in tree["SchedulingGates"].lines()]
    rows = [each.line.split() for each in tree["Conditions"].children]
    status: Obj = {
        "phase": tree["Status"].value,
        "reason": tree["Reason"].value,
        "message": tree["Message"].value,
        "conditions": [{"type": row[0], "status": row[1]} for row in rows if row[1:] in (["True"], ["False"])],
    }
    for role, entries in named.items():
        status[f"{role[:-1]}Statuses"] = [_status(each) for each in entries if each["State"]]
    return {"spec": spec, "status": status}


def described_daemon_set(tree: Entry) -> Obj:
    """With no template: most releases of kubectl leave its tolerations out."""
    titles = {
        "desiredNumberScheduled": "Desired Number of Nodes Scheduled",
        "numberReady": "Number of Nodes Scheduled with Available Pods",
    }
    return {"status": {key: tree[title].value for key, title in titles.items() if tree[title]}}


def _container(entry: Entry) -> Obj:
    resources = {"limits": entry["Limits"].pairs(), "requests": entry["Requests"].pairs()}
    return {"name": entry.title, "image": entry["Image"].value, "resources": resources}


def _status(entry: Entry) -> Obj:
    states = {"state": _state(entry["State"]), "lastState": _state(entry["Last State"])}
    return {"name": entry.title, "ready": entry["Ready"].value == "True"} | states


def _state(entry: Entry) -> Obj:
    fields = {"reason": entry["Reason"].value, "message": entry["Message"].value, "exitCode": entry["Exit Code"].value}
    return {entry.value.lower(): {key: value for key, value in fields.items() if value}} if entry.value else {}


def _toleration(line: str) -> Obj:
    found = _TOLERATION.match(line.replace("op=Exists", ""))
    fields = {key: value for key, value in (found.groupdict() if found else {}).items() if value}
    return fields | {"operator": "Exists" if "op=Exists" in line else "Equal"}
