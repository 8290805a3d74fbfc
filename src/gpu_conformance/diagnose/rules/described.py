"""Faults that a Node object shows by itself, with no peer."""

from collections.abc import Iterator

from gpu_conformance.adapter import registry
from gpu_conformance.devices import whole
from gpu_conformance.devices.instance_types import MOST_EFA, gpus_of
from gpu_conformance.diagnose import types
from gpu_conformance.diagnose.finding import Observation, gpus
from gpu_conformance.diagnose.gpu_nodes import gpu_sign
from gpu_conformance.diagnose.view import View
from gpu_conformance.hardware import nodes
from gpu_conformance.kube import objects


def observe(view: View) -> Iterator[Observation]:
    for node in [node for node in view.all(types.NODE) if gpu_sign(view, node)]:
        subject, kind = objects.title(node), nodes.instance_type(node)
        for condition in nodes.failed_conditions(node):
            yield Observation("node-condition", subject, condition, condition.partition("=")[0])
        if state := nodes.unfinished_mig(node):
            yield Observation("mig-unfinished", subject, state, severity=None if "failed" in state else "warning")
        has, is_whole = objects.capacity(node, whole.NVIDIA), registry.devices().offer(node).cards is None
        if is_whole and whole.is_unsplit(node) and 0 < has < (gpus_of(kind) or 0):
            yield Observation("gpu-missing", subject, f"{gpus(has)}, and a {kind} has {gpus_of(kind)}")
        offered = objects.dig(node, "status", "allocatable", default={})
        if kind in MOST_EFA and offered and not objects.allocatable(node, nodes.EFA):
            evidence = f"it offers no {nodes.EFA}, and a {kind} can have {MOST_EFA[kind]}"
            yield Observation("efa-missing", subject, evidence, severity=None if nodes.EFA in offered else "info")
