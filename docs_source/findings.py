"""Renders docs/reference/findings.md."""

from docs_source.markdown import page, table
from gpu_conformance.diagnose.codes import CODES

_TEXT = """\
These are the findings of [`diagnose`](../how-to/diagnose.md), with causes before their consequences.
A state that began only moments ago is reported as `info`."""
_NOTES = """\
- A node without NFD's labels is recognized as a GPU node by its instance type, a cloud's label, or the taint
  `nvidia.com/gpu`.
- Xids 13, 31, 43, 45, 63 and 94 are only notes. A fabric of `N/A`, and the slowdowns `Idle` and `SW Power Cap`,
  are healthy.
- `gpu-missing` compares nodes of one product and instance type. With no instance type, a node with at most half of its
  peers' GPUs may be a smaller machine, and is not an error."""
_WORKLOAD = """\
## A Kueue Workload's conditions

`QuotaReserved=True` means that quota is set aside. `Admitted=True` means that the job may create pods. Neither says
that a node has room. Old conditions stay: `Evicted=True` until quota is reserved again, and `Admitted=True` on a
finished Workload.

```mermaid
stateDiagram-v2
    Inadmissible: QuotaReserved=False (Inadmissible)
    Pending: QuotaReserved=False (Pending)
    Reserved: QuotaReserved=True
    Admitted: QuotaReserved=True, Admitted=True
    Evicting: Evicted=True, quota still held
    Requeued: QuotaReserved=False, Requeued=True
    Held: QuotaReserved=False, Requeued=False
    Finished: Finished=True
    [*] --> Inadmissible: a queue is missing
    [*] --> Pending: too little quota
    [*] --> Reserved: quota is free, with an admission check
    [*] --> Admitted: quota is free
    Inadmissible --> Pending: the queue is created, with too little quota
    Pending --> Admitted: quota is free
    Reserved --> Admitted: the check is Ready
    Admitted --> Evicting: preempted, queue drained, or deactivated
    Evicting --> Requeued: the pods are gone, after a preemption
    Evicting --> Held: the pods are gone, otherwise
    Held --> Requeued: the queue is restarted, or the Workload reactivated
    Requeued --> Admitted: quota is free
    Admitted --> Finished: the job ends
```

The diagram was checked against Kueue v0.17.8, without `waitForPodsReady`."""


def render() -> str:
    rows = [(f"`{name}`", code.severity, code.summary) for name, code in CODES.items()]
    source = "src/gpu_conformance/diagnose/data/codes.yaml"
    return page("Findings", source, _TEXT, table(("Code", "Severity", "Meaning"), rows), _NOTES, _WORKLOAD)
