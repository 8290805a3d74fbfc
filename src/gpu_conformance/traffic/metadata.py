"""What must be true of a running pod's labels, annotations and requests, whichever component placed it."""

import re

from gpu_conformance.adapter.component import differences
from gpu_conformance.fakenode.inventory import hardware_of
from gpu_conformance.kube import objects
from gpu_conformance.kube.kinds import Obj


def errors(pod: Obj, template: Obj, gpu_nodes: list[Obj]) -> list[str]:
    """What was submitted is unchanged, and nothing that was added names another node, or a card of one."""
    homes = {objects.name(node): objects.name(node) for node in gpu_nodes}
    for node in gpu_nodes:
        if hardware := hardware_of(node):
            homes |= {card.uuid: objects.name(node) for card in hardware.cards}
    found = []
    for field, read in (("label", objects.labels), ("annotation", objects.annotations)):
        submitted, present = read(template), read(pod)
        for key in sorted(submitted):
            found += differences(f"{field} {key}", present.get(key), submitted[key])
        for key in sorted(present.keys() - submitted):
            named = {homes[word] for word in re.findall(r"[\w.-]+", present[key]) if word in homes}
            if named and objects.node_of(pod) not in named:
                found.append(f"{field} {key} points to node {min(named)}, and the pod is on {objects.node_of(pod)}")
    containers = {each["name"]: each for each in objects.containers(pod)}
    for asking in objects.containers(template):
        for resource in asking["resources"]["limits"]:
            now, asked = (objects.container_request(each, resource) for each in (containers[asking["name"]], asking))
            found += differences(f"the limit of {resource} in container {asking['name']}", now, asked)
    return found
