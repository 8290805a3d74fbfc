"""What programs say on each idle GPU node. This is the fixture `probes`."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar

from gpu_conformance.devices.whole import WHOLE
from gpu_conformance.errors import HarnessError, NotEnabled
from gpu_conformance.hardware import Broken, Unreadable, dcgm, ending, nccl, nvidia_smi
from gpu_conformance.hardware.nccl import Bandwidth
from gpu_conformance.hardware.nodes import EFA, instance_type
from gpu_conformance.hardware.nvidia_smi import Smi
from gpu_conformance.kube import objects
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.keys import ZONE
from gpu_conformance.model.features import Ability
from gpu_conformance.model.results import NodeResult
from gpu_conformance.model.work import SHOW_CARDS
from gpu_conformance.settings import BandwidthSettings, HardwareSettings
from gpu_conformance.workloads.nodes.pairs import READ_THE_LOGS, single_out
from gpu_conformance.workloads.nodes.probe_pod import Probe
from gpu_conformance.workloads.nodes.readings import Readings, Record, troubled
from gpu_conformance.workloads.nodes.waves import Reach, Waves

T = TypeVar("T")
_Found = tuple[dict[str, T], tuple[NodeResult, ...]]
_CHECK_THE_DRIVER = "Check the node's driver and container toolkit, and pods.runtime_class."


@dataclass
class Memory:
    """On an existing cluster, the checks of nvidia-smi share one pass through the nodes."""

    nvidia_smi: _Found[Smi] | HarnessError | None = None


@dataclass(frozen=True)
class Printed:
    text: str

    def cuda_faults(self) -> list[str]:
        if "Test PASSED" not in self.text and "Failed to" not in self.text and "not found" not in self.text:
            raise Unreadable("vectorAdd", self.text)
        return [f"cannot run CUDA; it printed: {ending(self.text)}"] * ("Test PASSED" not in self.text)

    def dcgm_faults(self) -> list[str]:
        return dcgm.failures(self.text)


class Probes:
    def __init__(
        self,
        cluster: Cluster,
        nodes: Sequence[str],
        settings: HardwareSettings,
        reach: Reach,
        memory: Memory,
        record: Record,
    ) -> None:
        self._cluster, self._settings, self._reach = cluster, settings, reach
        self._memory, self._record = memory, record
        self._names, self._nodes = nodes, {objects.name(node): node for node in cluster.gpu_nodes()}
        self._timer = cluster.limits.timer

    def nvidia_smi(self) -> Readings[Smi]:
        """From a pod that has all the node's GPUs."""
        __tracebackhide__ = True
        if self._memory.nvidia_smi is None:
            probe = Probe("nvidia-smi", "test", lambda *_: nvidia_smi.COMMAND, 2 * self._timer)
            try:
                found, settled = self._each(probe, lambda name, text: nvidia_smi.read(self._nodes[name], text))
                self._memory.nvidia_smi = nvidia_smi.with_peers(found), settled
            except HarnessError as error:
                self._memory.nvidia_smi = error
        if isinstance(known := self._memory.nvidia_smi, HarnessError):
            raise known
        return self._readings(*known, {name: smi.driver for name, smi in known[0].items()})

    def cards_of_one_gpu(self) -> Readings[list[str]]:
        """Those that a container sees which asks for one."""
        __tracebackhide__ = True
        probe = Probe("one-gpu", "test", lambda *_: SHOW_CARDS, 2 * self._timer, gpus=1)
        is_fake = not self._cluster.can(Ability.REAL_GPUS)
        return self._readings(
            *self._each(probe, lambda _, text: nvidia_smi.visible_cards(text, counts_variable=is_fake))
        )

    def cuda(self) -> Readings[Printed]:
        __tracebackhide__ = True
        probe = Probe("cuda", "cuda", lambda *_: "/cuda-samples/vectorAdd", 4 * self._timer, gpus=1)
        return self._readings(*self._each(probe, lambda _, text: Printed(text)))

    def dcgm(self) -> Readings[Printed]:
        __tracebackhide__ = True
        if not (level := self._settings.dcgm_level):
            raise NotEnabled("it takes whole nodes for minutes; set hardware.dcgm_level")
        probe = Probe(
            "dcgm", "dcgm", lambda *_: dcgm.command(level), (40 if level == 3 else 13) * self._timer, is_heavy=True
        )
        return self._readings(*self._each(probe, lambda _, text: Printed(text)))

    def all_reduce_within_nodes(self) -> Readings[Bandwidth]:
        __tracebackhide__ = True
        probe = self._nccl(lambda gpus, _: nccl.within_a_node(gpus))
        single = [name for name, node in self._nodes.items() if WHOLE.offer(node).gpus == 1]
        figures, settled = self._each(probe, lambda _, text: nccl.bus_bandwidth(text), but=single)
        values: dict[str, Bandwidth] = {}
        for like in self._alike(figures):
            best = max(map(figures.__getitem__, like)) if len(like) > 1 else None
            values |= {name: Bandwidth(figures[name], self._least(name).node, best) for name in like}
        return self._readings(values, (*settled, *(NodeResult(name, "skipped", "it has one GPU") for name in single)))

    def all_reduce_between_pairs(self) -> Readings[Bandwidth]:
        """Of nodes on which nvidia-smi works. Each node of a bad pair is tried again, with one of a good pair."""
        __tracebackhide__ = True
        waves = Waves(self._cluster, self._reach, self._nccl(nccl.with_a_peer))
        working = self.nvidia_smi()
        values: dict[str, Bandwidth] = {}
        settled = {each.node: each for each in working.settled}
        for like in self._alike(working.values, ZONE):
            for name, result in single_out(like, waves.run, self._least(like[0]).pair).items():
                if isinstance(result, Bandwidth):
                    values[name] = result
                else:
                    settled[name] = result
        return self._readings(values, tuple(settled.values()))

    def _nccl(self, command: Callable[[int, str], str]) -> Probe:
        if not self._settings.nccl:
            raise NotEnabled("it takes whole nodes for minutes; set hardware.nccl")
        return Probe("nccl", "nccl", command, 13 * self._timer, is_heavy=True)

    def _least(self, name: str) -> BandwidthSettings:
        return self._settings.min_bandwidth.get(instance_type(self._nodes[name]), BandwidthSettings())

    def _alike(self, names: Mapping[str, object], *labels: str) -> list[list[str]]:
        groups = defaultdict(list)
        for name in names:
            node = self._nodes[name]
            shape = (instance_type(node), WHOLE.offer(node).gpus, objects.allocatable(node, EFA))
            groups[*shape, *map(objects.labels(node).get, labels)].append(name)
        return list(groups.values())

    def _each(self, probe: Probe, read: Callable[[str, str], T], but: Sequence[str] = ()) -> _Found[T]:
        __tracebackhide__ = True
        values, settled = {}, []
        groups = [(name,) for name in sorted({*self._names} - {*but})]
        for (name,), outcome in Waves(self._cluster, self._reach, probe).run(groups).items():
            try:
                if isinstance(outcome, str):
                    values[name] = read(name, outcome)
                else:
                    settled.append(outcome)
            except (Broken, Unreadable) as trouble:
                settled.append(troubled(_probed(name), trouble, READ_THE_LOGS if probe.is_heavy else _CHECK_THE_DRIVER))
        return values, tuple(settled)

    def _readings(
        self, values: Mapping[str, T], settled: Sequence[NodeResult], drivers: Mapping[str, str] | None = None
    ) -> Readings[T]:
        def standing(result: NodeResult) -> NodeResult:
            is_missed = result.status == "skipped" and result.coverage not in ("", "not selected")
            earlier = self._reach.failed_earlier.get(result.node) if is_missed else None
            return replace(earlier, coverage=result.coverage) if earlier else result

        def base(name: str) -> NodeResult:
            return replace(_probed(name), driver=(drivers or {}).get(name, ""))

        return Readings(values, self._record, tuple(map(standing, settled)), base)


def _probed(name: str) -> NodeResult:
    return NodeResult(name, "passed", coverage="probed")
