"""Every job kind, by the name that `Work.kind` gives."""

from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import builtin, controlled
from gpu_conformance.jobkinds.builtin import JobKind
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Submission, Work
from gpu_conformance.text import nearest

KINDS = builtin.KINDS | controlled.KINDS
EXPLORED = ("jobset", "lws", "ray", "mpi")
"""The controllers' kinds that the explorer generates."""
_DEFAULTS = Work()
_OPTIONS = sorted({option for kind in KINDS.values() for option in kind.options})


def find(name: str, asker: str) -> JobKind:
    if name not in KINDS:
        raise BadInput(f"{asker}: unknown kind {name!r}; {nearest(str(name).lower(), KINDS)}")
    return KINDS[name]


def kind_of(work: Work) -> JobKind:
    kind = find(work.kind, "Work")
    for option in _OPTIONS:
        if option not in kind.options and getattr(work, option) not in (getattr(_DEFAULTS, option), []):
            supporting = ", ".join(name for name, other in KINDS.items() if option in other.options)
            raise BadInput(f"Work: a {work.kind} cannot have {option}; these kinds can: {supporting}")
    return kind


def manifests(submission: Submission) -> list[Obj]:
    return kind_of(submission.work).manifests(submission)
