"""What a test pod does. A real kubelet runs it as a shell command; the stand-in kubelet reads it from an annotation."""

import json
from dataclasses import asdict, dataclass
from typing import Any, Self

SCRIPT = "gpu-conformance.io/script"
EXIT_CODE = "gpu-conformance.io/exit-code"  # the annotation by which a check ends a running pod
EXIT_FILE = "/conformance/exit-code"  # where a real kubelet shows that annotation to the pod
PROBE, PEER = "gpu-conformance.io/probe", "gpu-conformance.io/peer"
"""The annotations that say which probe a pod is, and with which other node it runs."""
STOPPED = 143  # the exit code after SIGTERM; with 0, a Job would take an evicted pod for a success


@dataclass(frozen=True)
class Script:
    exit_code: int | None = None  # None for a pod that runs until it is stopped
    ignores_sigterm: bool = False

    @classmethod
    def of(cls, pod: dict[str, Any]) -> Self | None:
        text = (pod["metadata"].get("annotations") or {}).get(SCRIPT)
        return cls(**json.loads(text)) if text else None

    def annotation(self) -> dict[str, str]:
        return {SCRIPT: json.dumps(asdict(self))}

    def shell(self, first: str, at_most_seconds: int, *, ends_on_request: bool = False) -> list[str]:
        if self.exit_code is not None:
            rest = f"exit {self.exit_code}"
        else:
            on_sigterm = "" if self.ignores_sigterm else f"exit {STOPPED}"
            on_request = f"until [ -s {EXIT_FILE} ]; do sleep 1 & wait; done; exit `cat {EXIT_FILE}`"
            rest = f"trap '{on_sigterm}' TERM; {on_request if ends_on_request else f'sleep {at_most_seconds} & wait'}"
        return ["/bin/sh", "-c", f"{first}; {rest}"]
