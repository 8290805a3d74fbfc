"""Fits each component of an existing cluster to the others that are there, whether or not those are tested."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from gpu_conformance.adapter.component import Component
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.errors import CannotRun
from gpu_conformance.kube.handle import Cluster
from gpu_conformance.kube.kinds import JOB, POD, Kind


def exemption(
    components: Iterable[Component], cluster: Cluster, kind: Kind, labels: Mapping[str, str]
) -> tuple[dict[str, str], str]:
    """The labels that keep all these components off a test namespace, or else why none do."""
    given = {**cluster.pod_options.labels, **labels}
    try:
        return {key: value for each in components for key, value in each.exemption(given, kind).items()}, ""
    except CannotRun as reason:
        return {}, str(reason)


def fit_in(installation: Installation, components: Iterable[Component]) -> None:
    installation.read_config()
    own, others = installation.component, [each for each in components if each is not installation.component]
    own.config = own.config_on_shared_cluster(installation.cluster)
    for kind in (POD, JOB):
        labels, reason = exemption(others, installation.cluster, kind, own.config.namespace_labels)
        harm = own.config.harm_to_others or reason
        own.config = replace(own.config, namespace_labels=own.config.namespace_labels | labels, harm_to_others=harm)
