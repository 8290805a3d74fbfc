"""The fixture `probes`, which runs programs on each idle GPU node."""

import functools
import itertools
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from gpu_conformance.devices.dra import DRA
from gpu_conformance.errors import HarnessError, NotEnabled
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import ZONE
from gpu_conformance.model.features import Ability
from gpu_conformance.model.instance_types import MOST_EFA
from gpu_conformance.model.results import NodeResult
from gpu_conformance.rules.hardware import Broken, NotRun, Unreadable, nccl, nvidia_smi
from gpu_conformance.rules.hardware.nccl import Bandwidth
from gpu_conformance.rules.hardware.nodes import instance_type
from gpu_conformance.rules.hardware.nvidia_smi import Smi
from gpu_conformance.rules.nodes import Printed, Reading, with_error
from gpu_conformance.settings import BandwidthSettings, HardwareSettings, ImageSettings
from gpu_conformance.traffic.nodes import probe_pod
from gpu_conformance.traffic.nodes.readings import Readings, Record
from gpu_conformance.traffic.nodes.waves import Group, ProbeScope, Waves

T = TypeVar("T")
R = TypeVar("R", bound=Reading)
_Found = tuple[dict[str, T], tuple[NodeResult, ...]]
_WITHIN, _BETWEEN = "GB/s within the node", "GB/s in a pair"
_FIGURE = re.compile(r"\d+(\.\d+)?")
_PairResult = float | Exception | NodeResult
_AMBIGUOUS = "; there was no good pair to show which of the two is the cause"
READ_THE_LOGS = "Look for Xid lines in the node's `dmesg`, and check Fabric Manager and EFA."
_CHECK_THE_DRIVER = "Check the node's driver and container toolkit, and pods.runtime_class."


@dataclass
class ProbeCache:
    """On an existing cluster, the checks of nvidia-smi share one pass through the nodes."""

    nvidia_smi: _Found[Smi] | HarnessError | None = None
    unread: dict[tuple[str, str], str] = field(default_factory=dict)
    """The whole output that a parser did not understand, by probe and node, as the text of a bug report."""


class Probes:
    def __init__(
        self,
        cluster: Cluster,
        nodes: Sequence[str],
        settings: HardwareSettings,
        scope: ProbeScope,
        cache: ProbeCache,
        record: Record,
    ) -> None:
        self._cluster, self._settings, self._scope = cluster, settings, scope
        self._cache, self._record = cache, record
        self._names, self._nodes = nodes, {objects.name(node): node for node in cluster.gpu_nodes()}
        self._probes = probe_pod.enabled(settings, cluster.limits.timer)

    def nvidia_smi(self) -> Readings[Smi]:
        if self._cache.nvidia_smi is None:
            try:
                found, settled = self._probe_all("nvidia-smi", self._read_smi)
                others = {name: self._known_readings(name) for name in self._nodes if name not in found}
                compared, unusual = nvidia_smi.with_peers(found, others)
                self._cache.nvidia_smi = compared, self._revoke_passes(settled, unusual)
            except HarnessError as error:
                self._cache.nvidia_smi = error
        if isinstance(known := self._cache.nvidia_smi, HarnessError):
            raise known
        return self._readings(*known, {name: smi.readings for name, smi in known[0].items()})

    def cards_of_one_gpu(self) -> Readings[list[str]]:
        is_fake = not self._cluster.can(Ability.REAL_GPUS)
        found = self._probe_all("one-gpu", lambda _, text: nvidia_smi.visible_cards(text, counts_variable=is_fake))
        return self._readings(*found)

    def cards_of_no_gpu(self) -> Readings[list[str]]:
        return self._readings(*self._probe_all("no-gpu", lambda _, text: nvidia_smi.mounted_cards(text)))

    def cuda(self) -> Readings[Printed]:
        return self._readings(*self._probe_all("cuda", lambda _, text: _understood(Printed(text), Printed.cuda_errors)))

    def dcgm(self) -> Readings[Printed]:
        if not (level := self._settings.dcgm_level):
            raise NotEnabled("it takes whole nodes for minutes; set hardware.dcgm_level")
        found = self._probe_all("dcgm", lambda _, text: _understood(Printed(text, level), Printed.dcgm_errors))
        return self._readings(*found)

    def all_reduce_within_nodes(self) -> Readings[Bandwidth]:
        skipped = self._without_nccl()
        single = [name for name in self._nodes if self._target(name).cards == 1]
        skipped |= {name: NodeResult(name, "skipped", "it has one GPU") for name in single}
        figures, settled = self._probe_all("nccl", lambda _, text: nccl.bus_bandwidth(text), but=skipped)
        earlier = self._earlier_figures(_WITHIN)
        values: dict[str, Bandwidth] = {}
        for peers in self._similar(figures | earlier):
            best = max((figures | earlier)[name] for name in peers) if len(peers) > 1 else None
            for name in [name for name in peers if name in figures]:
                least, source = self._least(name, is_pair=False)
                values[name] = Bandwidth(figures[name], least, best, source=source)
            settled = self._revoke_passes(settled, _slow(earlier, peers, best))
        return self._readings(values, (*settled, *skipped.values()), _as_readings(_WITHIN, values))

    def all_reduce_between_pairs(self) -> Readings[Bandwidth]:
        """Pairs the nodes on which nvidia-smi works. Each node of a bad pair is retried with one of a good pair."""
        skipped = self._without_nccl() | self._without_efa()
        waves = Waves(self._cluster, self._scope, self._probes["nccl-pair"])
        working, earlier = self.nvidia_smi(), self._earlier_figures(_BETWEEN)
        values: dict[str, Bandwidth] = {}
        settled = (*working.settled, *(skipped[name] for name in working.values if name in skipped))
        for peers in self._similar(self._nodes, ZONE):
            due = [name for name in peers if name in working.values and name not in skipped]
            best_earlier = max((earlier.get(name, 0) for name in peers), default=0)
            spare = (name for name in peers if name in self._scope.passed_earlier and not waves.obstacle((name,)))
            partners = list(itertools.islice(spare, 1 if len(due) == 1 else 0))
            least, source = self._least(peers[0], is_pair=True)
            results = single_out([*due, *partners], functools.partial(self._run_pairs, waves), least, best_earlier)
            for name in due:
                if isinstance(result := results[name], Bandwidth):
                    values[name] = replace(result, source=source)
                else:
                    has_no_partner = len(due) + len(partners) < 2 <= len(peers)
                    settled += (replace(result, coverage="not compared") if has_no_partner else result,)
            best = max((values[name].gigabytes for name in due if name in values), default=None)
            settled = self._revoke_passes(settled, _slow(earlier, peers, best))
        return self._readings(values, settled, _as_readings(_BETWEEN, values))

    def _known_readings(self, name: str) -> dict[str, str]:
        readings = nvidia_smi.labelled_readings(self._nodes[name])
        if earlier := self._scope.passed_earlier.get(name):
            readings |= ({"driver": earlier.driver} if earlier.driver else {}) | earlier.readings
        return readings

    def _earlier_figures(self, title: str) -> dict[str, float]:
        figures = {name: result.readings.get(title, "") for name, result in self._scope.passed_earlier.items()}
        return {name: float(text) for name, text in figures.items() if name in self._nodes and _FIGURE.fullmatch(text)}

    def _revoke_passes(self, settled: tuple[NodeResult, ...], unusual: Collection[str]) -> tuple[NodeResult, ...]:
        """A node that passed among a few peers may stand out among all. Its pass then no longer counts."""
        message = "it passed earlier, but its readings differ from those of the nodes probed since; probe it again"
        return tuple(
            NodeResult(result.node, "skipped", message, coverage="not compared")
            if result.node in unusual and result.coverage == "probed earlier" and not result.waived
            else result
            for result in settled
        )

    def _target(self, name: str) -> probe_pod.Target:
        return self._scope.target(self._cluster, name)

    def _read_smi(self, name: str, printed: str) -> Smi:
        target = self._target(name)
        return nvidia_smi.read(self._nodes[name], printed, target.cards if target.scheme == DRA.name else 0)

    def _without_nccl(self) -> dict[str, NodeResult]:
        """Returns the nodes for whose cards the default image has no code."""
        if not self._settings.nccl:
            raise NotEnabled("it takes whole nodes for minutes; set hardware.nccl")
        is_default = self._scope.images["nccl"].endswith(ImageSettings().nccl.rpartition("/")[2])
        families = {name: instance_type(node).partition(".")[0] for name, node in self._nodes.items()}
        return {
            name: NodeResult(name, "skipped", nccl.NO_CODE, coverage="not reached")
            for name in self._names
            if is_default and families.get(name) in nccl.NOT_IN_THE_IMAGE and name not in self._scope.left_out
        }

    def _without_efa(self) -> dict[str, NodeResult]:
        """Pairs over TCP would be equally slow, and so pass. A type may be meant to have no EFA."""
        found = {}
        for name, node in self._nodes.items():
            kind = instance_type(node)
            if self._settings.efa.get(kind, MOST_EFA.get(kind, 0)) and not self._target(name).efa:
                message = (
                    f"it offers no EFA, so a pair would use TCP; if that is meant, set hardware.efa to {{{kind}: 0}}"
                )
                found[name] = NodeResult(name, "skipped", message, coverage="not compared")
        return found

    def _run_pairs(self, waves: Waves, pairs: list[Group]) -> dict[Group, _PairResult]:
        found: dict[Group, _PairResult] = {}
        for pair, outcome in waves.run(pairs).items():
            read = functools.partial(nccl.bus_bandwidth, needs_efa=bool(self._target(pair[0]).efa))
            try:
                found[pair] = self._read("nccl-pair", pair, outcome, read) if isinstance(outcome, str) else outcome
            except (Broken, NotRun) as error:
                found[pair] = error
        return found

    def _read(self, probe: str, nodes: Group, printed: str, read: Callable[[str], T]) -> T:
        """Keeps the whole output if it is not understood."""
        try:
            return read(printed)
        except Unreadable:
            own, target = self._probes[probe], self._target(nodes[0])
            facts = {"command": own.command(target.cards, "PEER"), "image": self._scope.images[own.image_setting]}
            facts |= {"instance type": instance_type(target.node)} | nvidia_smi.labelled_readings(target.node)
            heading = "".join(f"# {key}: {text}\n" for key, text in facts.items() if text and key != "kind")
            self._cache.unread |= {(probe, name): f"{heading}\n{printed}" for name in nodes}
            raise

    def _least(self, name: str, *, is_pair: bool) -> tuple[float | None, str]:
        """Returns the bandwidth that the node must reach, and who says so."""
        kind = instance_type(self._nodes[name])
        given = self._settings.min_bandwidth.get(kind, BandwidthSettings())
        if (least := given.pair if is_pair else given.node) is not None:
            return least, ""
        is_usual = not is_pair or self._target(name).efa == MOST_EFA.get(kind)
        return nccl.published_floor(kind, is_pair=is_pair) if is_usual else (None, "")

    def _similar(self, names: Mapping[str, object], *labels: str) -> list[list[str]]:
        groups = defaultdict(list)
        for name in names:
            node, target = self._nodes[name], self._target(name)
            shape = (instance_type(node), target.cards, target.efa)
            groups[*shape, *map(objects.labels(node).get, labels)].append(name)
        return list(groups.values())

    def _probe_all(self, title: str, read: Callable[[str, str], T], but: Collection[str] = ()) -> _Found[T]:
        probe = self._probes[title]
        names, passed = sorted({*self._names} - {*but}), self._scope.passed_earlier
        values, settled = {}, [replace(passed[name], readings={}) for name in names if name in passed]
        groups = [(name,) for name in names if name not in passed]
        for (name,), outcome in Waves(self._cluster, self._scope, probe).run(groups).items():
            try:
                if isinstance(outcome, str):
                    values[name] = self._read(title, (name,), outcome, functools.partial(read, name))
                else:
                    settled.append(outcome)
            except (Broken, NotRun) as error:
                next_step = READ_THE_LOGS if probe.is_heavy else _CHECK_THE_DRIVER
                settled.append(with_error(NodeResult(name, "passed", coverage="probed"), error, next_step))
        return values, tuple(settled)

    def _readings(
        self, values: Mapping[str, R], settled: Sequence[NodeResult], kept: Mapping[str, dict[str, str]] | None = None
    ) -> Readings[R]:
        """`kept` is what the report stores about each node, for `--remaining`."""
        passes = {}
        for name in values:
            own = kept.get(name, {}) if kept else {}
            passes[name] = NodeResult(name, "passed", coverage="probed", driver=own.get("driver", ""), readings=own)
        return Readings(values, self._record, passes, tuple(settled))


def _understood(printed: Printed, test: Callable[[Printed], object]) -> Printed:
    """Raises if the output gives no result."""
    test(printed)
    return printed


def _as_readings(title: str, values: Mapping[str, Bandwidth]) -> dict[str, dict[str, str]]:
    return {name: {title: f"{bandwidth.gigabytes:.2f}"} for name, bandwidth in values.items()}


def _slow(earlier: Mapping[str, float], peers: Collection[str], best: float | None) -> set[str]:
    return {name for name in peers if name in earlier and earlier[name] < nccl.OF_THE_BEST * (best or 0)}


def single_out(
    nodes: Sequence[str],
    run: Callable[[list[Group]], Mapping[Group, _PairResult]],
    least: float | None,
    best_earlier: float = 0,
) -> dict[str, Bandwidth | NodeResult]:
    """Pairs each node with the next. Then retries each node that was in no good pair with a node that was."""
    if len(nodes) < 2:
        return {name: NodeResult(name, "skipped", "no similar node in its zone is free for a pair") for name in nodes}
    first = run(list(itertools.zip_longest(nodes[::2], nodes[1::2], fillvalue=nodes[0])))
    numbers = [figure for figure in first.values() if isinstance(figure, float)]
    best = max([*numbers, best_earlier]) if len(numbers) > 1 or best_earlier else None
    bar = max(least or 0, nccl.OF_THE_BEST * (best or 0))
    good = {pair: figure for pair, figure in first.items() if isinstance(figure, float) and figure >= bar}
    partners = list(dict.fromkeys(itertools.chain(*good)))
    second = run(list(zip(sorted({*nodes} - {*partners}), itertools.cycle(partners))))

    def result(name: str, pair: Group, figure: _PairResult) -> Bandwidth | NodeResult:
        partner, doubt = pair[pair[0] == name], "" if partners else _AMBIGUOUS
        if isinstance(figure, float):
            return Bandwidth(figure, least, best, partner, doubt)
        if isinstance(figure, Exception):
            found = with_error(NodeResult(name, "passed", coverage="probed"), figure, READ_THE_LOGS)
            return replace(found, message=f"{found.message} (with {partner}{doubt})")
        if figure.node == name:
            return figure
        return NodeResult(name, "skipped", f"its partner was {figure.coverage}", coverage="not reached")

    found = {name: result(name, pair, figure) for pair, figure in [*first.items(), *good.items()] for name in pair}
    return found | {pair[0]: result(pair[0], pair, figure) for pair, figure in second.items()}
