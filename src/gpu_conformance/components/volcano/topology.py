"""Volcano's HyperNodes, and how work asks for a place in them."""

from collections import defaultdict
from collections.abc import Mapping

from gpu_conformance.components.volcano.kinds import HYPER_NODE
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.work import Submission


def hyper_nodes(prefix: str, paths: Mapping[str, tuple[str, ...]]) -> list[Obj]:
    """Tier 1 holds nodes. The lower tiers come first."""
    members: dict[tuple[int, str], dict[str, None]] = defaultdict(dict)
    for node, path in paths.items():
        names = [node, *("-".join([prefix, *path[:depth]]) for depth in range(len(path), 0, -1))]
        for tier in range(1, len(names)):
            members[tier, names[tier]][names[tier - 1]] = None

    def member(tier: int, name: str) -> Obj:
        return {"type": "Node" if tier == 1 else HYPER_NODE.name, "selector": {"exactMatch": {"name": name}}}

    return [
        HYPER_NODE.new(name, spec={"tier": tier, "members": [member(tier, each) for each in inside]})
        for (tier, name), inside in sorted(members.items())
    ]


def request(submission: Submission) -> Obj:
    """The field `networkTopology`; empty where the work asks for nothing."""
    work, levels = submission.work, submission.queue.levels if submission.queue else ()
    if not (level := work.same_domain or work.preferred_domain):
        return {}
    if level not in levels or (work.same_domain and work.preferred_domain):
        raise CannotRun("Volcano takes either a required or a preferred domain, of a level that the queue has")
    return {"mode": "hard" if work.same_domain else "soft", "highestTierAllowed": len(levels) - levels.index(level)}


def annotations(submission: Submission) -> dict[str, str]:
    """For pods whose PodGroup Volcano makes itself."""
    if not (asked := request(submission)) or submission.work.subgroups > 1:
        return {}
    key = "volcano.sh/network-topology"
    return {f"{key}-mode": asked["mode"], f"{key}-highest-tier": str(asked["highestTierAllowed"])}
