"""The options of a run, for pytest and for `gpu-conformance run --help`."""

import argparse
import re
from collections.abc import Callable
from pathlib import Path


def add_options(add: Callable[..., object]) -> None:
    targets = ["auto", "embedded", "kind", "existing"]
    add("--target", choices=targets, default="auto", help="where to run (default: kind if Docker answers, or embedded)")
    add("--stack", metavar="NAME[=VERSION],...", help="the components, with optional versions (default: all)")
    add("--profile", dest="gpu_profile", metavar="NAME,...", help="or all (default: core,gang,quota,preemption)")
    schemes = "whole (default), dra, mig, amd, more, or all"
    add("--devices", dest="gpu_devices", metavar="NAME,...", help=schemes)
    configurations = "tuned (default), chart, a feature, or all"
    add("--configuration", dest="gpu_configuration", metavar="NAME,...", help=configurations)
    add("--real-nodes", action="store_true", help="on kind: give every case a real kubelet")
    add("--crowded", action="store_true", help="run among 300 other nodes and 2,000 pods")
    add("--settings", type=Path, metavar="FILE", help="YAML: sources, Helm values, node pool, mirror, waivers")
    add("--report-dir", type=Path, default=Path("reports"), metavar="DIR", help="where reports go (default: reports)")
    add("--shard", dest="gpu_shard", metavar="I/N", help="run part I of N; `merge` joins the reports")
    add("--require-all", action="store_true", help="fail on a known defect, or a MUST case that did not run")
    add("--with-catalogue", action="store_true", help="run the suite's checks beside those in the paths given")
    add("--kubeconfig", type=Path, metavar="FILE", help="existing: the cluster")
    add("--context", metavar="NAME", help="existing: the cluster")
    add("--nodes", dest="gpu_nodes", metavar="NAME,...", help="existing: put test pods only on these nodes")
    add("--remaining", type=Path, metavar="REPORT", help="existing: skip the nodes that passed in REPORT")
    add("--dry-run", action="store_true", help="existing: only print the plan")
    add("--disruptive", action="store_true", help="existing: allow restarts of components")
    add("--explore-seed", type=int, default=1, metavar="N", help="with -m explore: the first seed (default: 1)")
    add("--explore-minutes", type=float, metavar="M", help="with -m explore: time budget (default: 3 seeds)")
    add("--explore-steps", type=int, default=30, metavar="N", help="with -m explore: episode length (default: 30)")
    add("--default-path", dest="gpu_default_path", action="store_true", help=argparse.SUPPRESS)  # set by `run`
    add("--chosen-workers", dest="gpu_chose_workers", action="store_true", help=argparse.SUPPRESS)  # with our own -n
    add("--explore-replay", type=Path, help=argparse.SUPPRESS)  # how `replay` runs a finding
    add("--measure-queues", action="store_true", help=argparse.SUPPRESS)  # set by `qualify`
    add("--upgrade-to", help=argparse.SUPPRESS)  # these two are how `qualify` runs its upgrade checks
    add("--upgrade-settings", type=Path, help=argparse.SUPPRESS)


def explores(option: argparse.Namespace) -> bool:
    return bool(re.search(r"(?<!not )\bexplore\b", option.markexpr))


def is_watched(option: argparse.Namespace) -> bool:
    """Whether the user wants to see the output of each case, or to stop in it."""
    return bool(option.usepdb or option.trace or option.capture == "no" or getattr(option, "stepwise", False))


def flag_of(name: str) -> str:
    return f"--{name.removeprefix('gpu_').replace('_', '-')}"


def replaces_its_input(option: argparse.Namespace) -> bool:
    """Whether `--remaining` names the report folder, or anything that a run writes or removes in it."""
    if not option.remaining:
        return False
    earlier, folder = option.remaining.resolve(), option.report_dir.resolve()
    holder = earlier if earlier.is_dir() else earlier.parent
    ours = ("evidence", "allure-results", "previous-report")
    return folder in (earlier, holder) or any(earlier.is_relative_to(folder / name) for name in ours)


def narrows_cases(option: argparse.Namespace) -> bool:
    has_path = option.file_or_dir and not option.gpu_default_path
    return bool(has_path or option.keyword or option.markexpr or getattr(option, "lf", False))


def is_gate(option: argparse.Namespace) -> bool:
    """Whether this is a default run on a local target, which has only the profiles in `GATE`."""
    selects = any(value is not None for value in (option.gpu_profile, option.gpu_devices, option.gpu_configuration))
    return option.target != "existing" and not selects and not narrows_cases(option)


def shard_of(option: argparse.Namespace) -> tuple[int, int]:
    """Returns I and N of `--shard I/N`, or zeros if it has another form."""
    found = re.fullmatch(r"([0-9]{1,9})/([0-9]{1,9})", option.gpu_shard)
    return (int(found[1]), int(found[2])) if found else (0, 0)


def _shard_error(option: argparse.Namespace) -> str:
    from gpu_conformance.model.results import MAX_SHARDS

    index, count = shard_of(option)
    if not 1 <= index <= count <= MAX_SHARDS:
        return f"--shard takes I/N, with I from 1 to N and N up to {MAX_SHARDS}, and not {option.gpu_shard[:40]!r}"
    if option.target == "existing":
        return "--shard is for the local targets; shards would compete for the nodes of an existing cluster"
    if explores(option):
        return "--shard cannot split an exploration, whose episodes share findings; give each machine other seeds"
    if getattr(option, "lf", False) or getattr(option, "stepwise", False):
        return "--shard cannot be used with --lf or --stepwise, which select other cases on each machine"
    return ""


def option_error(option: argparse.Namespace) -> str:
    if option.gpu_shard is not None and (error := _shard_error(option)):
        return error
    for name in ("kubeconfig", "context", "dry_run", "disruptive", "gpu_nodes", "remaining"):
        if getattr(option, name) and option.target != "existing":
            return f"{flag_of(name)} is only for --target existing"
    is_in_range = 1 <= option.explore_steps <= 1000 and 0 < (option.explore_minutes or 1) <= 1440
    if not is_in_range or option.explore_seed < 0:
        return "an exploration takes 1 to 1000 steps, a seed from 0, and at most 1440 minutes"
    if option.target == "existing" and explores(option):
        return "the explorer evicts, restarts and changes nodes, so it never runs on --target existing"
    if option.crowded and option.target == "existing":
        return "--crowded adds nodes and pods, so it is for the local targets"
    if option.real_nodes and option.target == "embedded":
        return "--real-nodes needs --target kind; the nodes of embedded are all stand-ins"
    if option.gpu_configuration and option.target == "existing":
        return "--configuration is for the local targets; an existing cluster is tested as it is configured"
    if replaces_its_input(option):
        return "--remaining names the report that this run would replace; give this run another --report-dir"
    if option.dry_run and getattr(option, "numprocesses", None):
        return "--dry-run prints one plan; leave out -n"
    if option.target == "existing" and not (option.kubeconfig or option.context or option.collectonly):
        return "--target existing needs --context or --kubeconfig; it never uses the current context"
    return ""
