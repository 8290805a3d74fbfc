"""Builds the commands for `all_reduce_perf` of nccl-tests, and parses its output."""

import re
from dataclasses import dataclass

from gpu_conformance.errors import NotShown
from gpu_conformance.model.instance_types import LINK_RATES
from gpu_conformance.rules.hardware import Broken, NotRun, Unreadable

OF_THE_BEST = 0.8  # a node must reach this fraction of its best peer's bandwidth
OF_THE_PUBLISHED = 0.5  # of a link's peak. A sound node is well above it, and one that uses PCIe or TCP well below
NOT_IN_THE_IMAGE = ("p2", "p3", "p3dn", "g3", "g3s", "g4dn", "g5g", "g7", "g7e")
"""The default image has code only for the compute capabilities 8.0 to 10.0."""
NO_CODE = "the NCCL image has no code for its cards; set images.nccl to one that has"
KEYS, SSH_PORT = "/ssh", 22
SERVER = (
    f"mkdir -p /root/.ssh && cp {KEYS}/public /root/.ssh/authorized_keys && ssh-keygen -A && exec /usr/sbin/sshd -De"
)
_TEST = "/opt/nccl-tests/build/all_reduce_perf -b 512M -e 4G -f 2"
_ROW = re.compile(r"^ *(?:\S+:)? *\d+ +\d+ +\w+ +sum +(?:-?\d+ +)?[\d.e+]+ +[\d.]+ +(\d+\.\d+) ", re.M)
_NO_CODE = re.compile(r"no kernel image is available|invalid device function")
_USES_EFA = re.compile(r"NET/OFI Selected provider is efa", re.I)
_NETWORK = re.compile(r"Using network ([^\n]+)")
_ERROR = re.compile(r"^.*(?:Test (?:NCCL|CUDA) failure|Out of bounds values : \d+ FAILED).*$", re.M)


def within_a_node(gpus: int) -> str:
    return f"{_TEST} -g {gpus}"


def with_a_peer(gpus: int, address: str) -> str:
    """The peer runs `SERVER`."""
    ssh = f"-i {KEYS}/private -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    return (
        f"/opt/amazon/openmpi/bin/mpirun --allow-run-as-root -np {2 * gpus} -H localhost:{gpus},{address}:{gpus} "
        f"--bind-to none -x PATH -x LD_LIBRARY_PATH -x NCCL_DEBUG=INFO -x NCCL_DEBUG_SUBSYS=INIT,NET "
        f"--mca plm_rsh_args '{ssh}' --mca pml ^ucx --mca btl tcp,self "
        f"--mca btl_tcp_if_exclude lo,docker0,veth_def_agent {_TEST} -g 1"
    )


def bus_bandwidth(printed: str, *, needs_efa: bool = False) -> float:
    """Returns the out-of-place GB/s of the largest message. The average says little, as small messages are slow."""
    if _NO_CODE.search(printed):
        raise NotRun(NO_CODE)
    if error := _ERROR.search(printed):
        raise Broken(f"fails NCCL's all-reduce: {error[0].strip()}")
    rows = _ROW.findall(printed)
    if not rows or not re.search(r"Out of bounds values : 0 OK\s.*Avg bus bandwidth", printed, re.S):
        raise Unreadable("all_reduce_perf", printed)
    if needs_efa and ("Socket" in (networks := _NETWORK.findall(printed)) or not _USES_EFA.search(printed)):
        if not networks:
            raise Unreadable("all_reduce_perf", printed)
        raise Broken(f"has EFA, and NCCL did not use it (its network is {' and '.join(sorted({*networks}))})")
    return float(rows[-1])


def published_floor(instance_type: str, *, is_pair: bool) -> tuple[float | None, str]:
    """Returns the least GB/s that the type's published links allow for, and that source in words."""
    if instance_type not in LINK_RATES:
        return None, ""
    nvswitch, efa = LINK_RATES[instance_type]
    one_way, words = (efa / 8, f"{efa} Gbps of EFA") if is_pair else (nvswitch / 2, f"{nvswitch} GB/s of NVSwitch")
    return OF_THE_PUBLISHED * one_way, f"AWS publishes {words} for a {instance_type}, which calls for"


@dataclass(frozen=True)
class Bandwidth:
    gigabytes: float
    least: float | None
    best: float | None  # among the node's peers, if it has any
    partner: str = ""
    doubt: str = ""
    source: str = ""  # of `least`, if that is not from the settings

    def shortfall(self) -> list[str]:
        reached = f"reaches {self.gigabytes:g} GB/s" + (f" with {self.partner}" if self.partner else "")
        if self.least is not None and self.gigabytes < self.least:
            return [f"{reached}; {self.source or 'the settings ask for'} {self.least:g}{self.doubt}"]
        if self.best is not None and self.gigabytes < OF_THE_BEST * self.best:
            return [f"{reached}, and its peers reach {self.best:g}{self.doubt}"]
        if self.least is None and self.best is None:
            raise NotShown(
                f"it {reached}, which was not judged: it has no peer, published figure or hardware.min_bandwidth"
            )
        return []
