"""The bridge, and a network namespace on it for each pod that runs a program."""

import contextlib
import ctypes
import ipaddress
import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from pyroute2 import IPRoute

from gpu_conformance.targets.embedded.controlplane import BRIDGE, PREFIX_LENGTH

_CLONE_NEWNET = 0x40000000
_OWN = "/proc/thread-self/ns/net"
_libc = ctypes.CDLL(None, use_errno=True)
_numbers = itertools.count(1)


def create_bridge() -> None:
    with IPRoute() as links:
        # Without a fixed address, the bridge takes that of a port, and connections stall as pods come and go.
        links.link("add", ifname="bridge", kind="bridge", address="02:00:00:00:00:01")
        _bring_up(links, "bridge", BRIDGE)


class PodNetwork:
    def __init__(self) -> None:
        number = next(_numbers)
        self.address = str(ipaddress.ip_address(BRIDGE) + number)
        with _restoring_namespace():
            _checked(_libc.unshare(_CLONE_NEWNET))
            self._descriptor = os.open(_OWN, os.O_RDONLY)
        with IPRoute() as links:
            peer = {"ifname": "eth0", "net_ns_fd": self._descriptor}
            links.link("add", ifname=f"pod{number}", kind="veth", peer=peer)
            index, bridge = (links.link_lookup(ifname=name)[0] for name in (f"pod{number}", "bridge"))
            links.link("set", index=index, master=bridge, state="up")
        with self.entered(), IPRoute() as links:
            _bring_up(links, "eth0", self.address)
            Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").write_text("0")

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Enters the pod's network namespace. This affects only the calling thread and the programs that it starts."""
        with _restoring_namespace():
            _checked(_libc.setns(self._descriptor, _CLONE_NEWNET))
            yield

    @contextlib.contextmanager
    def blocked(self, port: int) -> Iterator[None]:
        rule = {"action": "prohibit", "dport_range": f"{port}:{port}", "priority": 1}
        with self.entered(), IPRoute() as links:
            links.rule("add", **rule)
            try:
                yield
            finally:
                links.rule("del", **rule)

    def close(self) -> None:
        os.close(self._descriptor)


def _bring_up(links: IPRoute, name: str, address: str) -> None:
    index = links.link_lookup(ifname=name)[0]
    links.addr("add", index=index, address=address, prefixlen=PREFIX_LENGTH)
    for link in (index, links.link_lookup(ifname="lo")[0]):
        links.link("set", index=link, state="up")


@contextlib.contextmanager
def _restoring_namespace() -> Iterator[None]:
    original = os.open(_OWN, os.O_RDONLY)
    try:
        yield
    finally:
        _checked(_libc.setns(original, _CLONE_NEWNET))
        os.close(original)


def _checked(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
