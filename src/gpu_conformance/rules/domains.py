"""Work that requires one rack or block is bound within one."""

from collections.abc import Mapping

from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj
from gpu_conformance.model.operations import Submit
from gpu_conformance.model.violations import Violation


class Domains:
    """A check may relabel a node under running pods. They then count where they were bound, or where they are now."""

    def __init__(self) -> None:
        self._bound_in: dict[str, str | None] = {}

    def pod_bound(
        self, submit: Submit, pod: Obj, nodes: Mapping[str, Obj], members: Mapping[str, Obj]
    ) -> list[Violation]:
        label, name, node = submit.work.same_domain, submit.workload, nodes[objects.node_of(pod)]
        if not label:
            return []
        domain = self._bound_in[objects.uid(pod)] = objects.labels(node).get(label)
        staying = [
            uid for uid, each in members.items() if objects.occupies_node(each) and not objects.is_deleting(each)
        ]
        domains = {self._bound_in[uid] or "none" for uid in staying if uid in self._bound_in}
        homes = {objects.node_of(members[uid]) for uid in staying}
        present = {objects.labels(nodes[home]).get(label) if home in nodes else None for home in homes}
        if domain is None:
            message = (
                f"{name} requires one {label}, and pod {objects.name(pod)} is on {objects.name(node)}, which has none"
            )
        elif min(len(domains), len(present)) > submit.work.subgroups:
            message = (
                f"{name} may span {submit.work.subgroups} of {label}, and is bound in {', '.join(sorted(domains))}"
            )
        else:
            return []
        return [Violation("one-domain", (name,), message)]
