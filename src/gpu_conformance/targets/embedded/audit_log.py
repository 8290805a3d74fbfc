"""The API server's log of writes by pods. It shows the requests that no watch does: failed and ineffective ones."""

import json
from datetime import datetime
from pathlib import Path

LOG = "audit.jsonl"
_TAIL_BYTES = 400_000
_CHATTER = {"": ["events"], "events.k8s.io": [], "coordination.k8s.io": []}
_CHATTER |= {"authentication.k8s.io": [], "authorization.k8s.io": []}
_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [
        {"level": "None", "resources": [{"group": group, "resources": names} for group, names in _CHATTER.items()]},
        {
            "level": "Metadata",
            "userGroups": ["system:serviceaccounts"],
            "verbs": ["create", "update", "patch", "delete"],
        },
    ],
}


def flags(folder: Path) -> list[str]:
    """Writes the policy, and returns the API server's flags for it."""
    (policy := folder / "audit-policy.json").write_text(json.dumps(_POLICY))
    rotation = ["--audit-log-maxsize=50", "--audit-log-maxbackup=1"]
    return [f"--audit-policy-file={policy}", f"--audit-log-path={folder / LOG}", *rotation]


def recent_writes(folder: Path, namespace: str) -> list[tuple[float, str]] | None:
    """Returns None for a kept cluster that was started without the log."""
    try:
        with (folder / LOG).open("rb") as file:
            file.seek(max(0, file.seek(0, 2) - _TAIL_BYTES))
            lines = file.read().split(b"\n")[1:-1]  # the first and the last may be cut
    except FileNotFoundError:
        return None
    user, found = f'"username":"system:serviceaccount:{namespace}:'.encode(), []
    for entry in (json.loads(line) for line in lines if user in line):
        request = f"{entry['verb']} {entry['requestURI'].partition('?')[0]}, answered {entry['responseStatus']['code']}"
        if entry["verb"] != "create" or entry["responseStatus"]["code"] >= 300:  # a new object is no repeat
            found.append((datetime.fromisoformat(entry["stageTimestamp"]).timestamp(), request))
    return found
