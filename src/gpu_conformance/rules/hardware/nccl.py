"""Builds the commands for `all_reduce_perf` of nccl-tests, and parses its output."""

import re
from dataclasses import dataclass

from gpu_conformance.errors import NotShown
from gpu_conformance.rules.hardware import Broken, Unreadable

OF_THE_BEST = 0.8  # a node must reach this fraction of its best peer's bandwidth
KEYS, SSH_PORT = "/ssh", 22
SERVER = (
    f"mkdir -p /root/.ssh && cp {KEYS}/public /root/.ssh/authorized_keys && ssh-keygen -A && exec /usr/sbin/sshd -De"
)
_TEST = "/opt/nccl-tests/build/all_reduce_perf -b 512M -e 4G -f 2"
_ROW = re.compile(r"^ *(?:\S+:)? *\d+ +\d+ +\w+ +sum +(?:-?\d+ +)?[\d.e+]+ +[\d.]+ +(\d+\.\d+) ", re.M)
_ERROR = re.compile(r"^.*(?:Test (?:NCCL|CUDA) failure|Out of bounds values : \d+ FAILED).*$", re.M)


def within_a_node(gpus: int) -> str:
    return f"{_TEST} -g {gpus}"


def with_a_peer(gpus: int, address: str) -> str:
    """The peer runs `SERVER`."""
    ssh = f"-i {KEYS}/private -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null"
    return (
        f"/opt/amazon/openmpi/bin/mpirun --allow-run-as-root -np {2 * gpus} -H localhost:{gpus},{address}:{gpus} "
        f"--bind-to none -x PATH -x LD_LIBRARY_PATH --mca plm_rsh_args '{ssh}' --mca pml ^ucx --mca btl tcp,self "
        f"--mca btl_tcp_if_exclude lo,docker0,veth_def_agent {_TEST} -g 1"
    )


def bus_bandwidth(printed: str) -> float:
    """Returns the out-of-place GB/s of the largest message. The average says little, as small messages are slow."""
    if error := _ERROR.search(printed):
        raise Broken(f"fails NCCL's all-reduce: {error[0].strip()}")
    rows = _ROW.findall(printed)
    if not rows or not re.search(r"Out of bounds values : 0 OK\s.*Avg bus bandwidth", printed, re.S):
        raise Unreadable("all_reduce_perf", printed)
    return float(rows[-1])


@dataclass(frozen=True)
class Bandwidth:
    gigabytes: float
    least: float | None  # from the settings
    best: float | None  # among the node's peers, if it has any
    partner: str = ""
    doubt: str = ""

    def shortfall(self) -> list[str]:
        reached = f"reaches {self.gigabytes:g} GB/s" + (f" with {self.partner}" if self.partner else "")
        if self.least is not None and self.gigabytes < self.least:
            return [f"{reached}; the settings ask for {self.least:g}{self.doubt}"]
        if self.best is not None and self.gigabytes < OF_THE_BEST * self.best:
            return [f"{reached}, and its peers reach {self.best:g}{self.doubt}"]
        if self.least is None and self.best is None:
            raise NotShown(f"it {reached}, with no peer and no hardware.min_bandwidth to compare that with")
        return []
