"""Skips the case if a component cannot express a field of `Work` or `Queue`, so that none is silently dropped."""

from gpu_conformance.adapter.component import Component
from gpu_conformance.errors import CannotRun, NotEnabled
from gpu_conformance.model.features import Feature
from gpu_conformance.model.work import Queue, Work


def require_for_work(component: Component, work: Work) -> None:
    """The device scheme checks the GPU requests, and the component checks which job kinds can be a gang."""
    _require(component, Feature.GANG, "Work(gang=True)", work.gang and work.pods > 1)
    _require(component, Feature.QUOTA, "Work(queue=...)", work.queue and not work.queue.is_unlimited)
    _require(component, Feature.GANG_MINIMUM, "Work(minimum=...)", work.minimum)
    _require(component, _domain_feature(component), "Work(same_domain=...)", work.same_domain)
    _require(component, Feature.DOMAINS, "Work(preferred_domain=...)", work.preferred_domain)
    _require(component, Feature.DOMAINS, "Work(subgroups=...)", work.subgroups > 1)
    _require(component, Feature.ADMISSION, "Work(elastic=True)", work.elastic)


def require_for_queue(component: Component, queue: Queue) -> None:
    _require(component, Feature.QUOTA, "a queue", not queue.is_unlimited or Feature.QUOTA not in component.features)
    _require(component, Feature.QUEUE_TREES, "a queue with a parent", queue.parent or queue.is_parent)
    _require(component, Feature.QUEUE_PRIORITY, "a queue with a priority", queue.priority is not None)
    _require(component, Feature.QUEUE_WEIGHTS, "a queue with a weight", queue.weight is not None)
    _require(component, Feature.SHARDS, "a queue of a shard", queue.shard)
    _require(component, Feature.RESERVED_QUOTA, "a queue with a reserved part", queue.reserved)
    _require(component, Feature.TOPOLOGY, "a queue with a topology", queue.topology)
    _require(component, _domain_feature(component), "a queue with levels", queue.levels)
    _require(component, Feature.NESTED_WEIGHTS, "a queue with a weight of 0", queue.weight == 0)
    _require(component, Feature.ADMISSION, "a queue with flavors", queue.flavors or queue.tolerations)


def _domain_feature(component: Component) -> Feature:
    return Feature.TOPOLOGY if Feature.TOPOLOGY in component.features else Feature.DOMAINS


def _require(component: Component, feature: Feature, what: str, is_used: object) -> None:
    if is_used and feature not in component.features:
        raise CannotRun(f"{component.name} cannot express {what}; the check should name needs=Feature.{feature.name}")
    if is_used and feature in component.config.turned_off:
        raise NotEnabled(component.config.turned_off[feature])
