"""The input of a diagnosis, read from a cluster or from files. The field names are the keys of format 1."""

from dataclasses import dataclass, field

from gpu_conformance.kube.kinds import Obj


@dataclass
class Gpu:
    """`address` is the PCI address, or empty if only a part of the output was pasted."""

    address: str = ""
    product: str = ""
    fabric_state: str = ""
    fabric_status: str = ""
    resets: list[str] = field(default_factory=list)
    slowdowns: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)
    fabric_health: str = ""


@dataclass
class Xid:
    number: int
    address: str
    line: str


@dataclass
class LogMatch:
    """A log line that matches a known failure. If `signature` is empty, it is some other error line."""

    signature: str
    source: str
    line: str
    details: dict[str, str] = field(default_factory=dict)
    has_passed: bool = False


@dataclass
class NodeReport:
    """What nvidia-smi and the logs say about one node.

    `gpu_count` is None if no output gives the total, and `gpus` has fewer items if the output was cut.
    `may_have_more` marks a count from a table that could have been cut between two rows.
    `failures` has the raw log lines of an old snapshot. Those that match a known failure move to `sightings` on load.
    """

    name: str
    gpu_count: int | None = None
    may_have_more: bool = False
    gpus: list[Gpu] = field(default_factory=list)
    driver: str = ""
    logged_driver: str = ""
    fabric_manager: str = ""
    xids: list[Xid] = field(default_factory=list)
    mlx5: list[str] | None = None
    failures: list[str] = field(default_factory=list)
    validator_errors: list[str] = field(default_factory=list)
    sightings: list[LogMatch] = field(default_factory=list)


@dataclass
class PodRow:
    """A line of `kubectl get pods`."""

    namespace: str
    name: str
    status: str
    node: str = ""
    age_seconds: float | None = None


@dataclass
class CardMetric:
    """HAMi's count of what is allocated on one card: `memory` in MiB, `cores` in percent, or `sharers`."""

    node: str
    card: str
    measure: str
    value: float


@dataclass
class Gap:
    """Input that was not read. A harmless gap, such as a stray file, does not make the diagnosis incomplete."""

    source: str
    reason: str
    harmless: bool = False


@dataclass
class Snapshot:
    """`listed` maps a type to the namespaces in which all its objects are known, with `*` for the whole cluster.

    `taken_at` is None for files. `seen_before` names the mismatches that an earlier snapshot had, and is None if no
    earlier snapshot was taken.
    """

    objects: list[Obj] = field(default_factory=list)
    listed: dict[str, list[str]] = field(default_factory=dict)
    machines: list[NodeReport] = field(default_factory=list)
    pod_rows: list[PodRow] = field(default_factory=list)
    metrics: list[CardMetric] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    taken_at: float | None = None
    seen_before: list[str] | None = None

    def size(self) -> int:
        return len(self.objects) + len(self.machines) + len(self.pod_rows) + len(self.metrics)

    def mark_listed(self, type_name: str, namespace: str = "*") -> None:
        self.listed.setdefault(type_name, []).append(namespace)
