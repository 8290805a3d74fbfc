"""Sorts the files of `site` in the settings into each component's queues and jobs. It needs no cluster."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from gpu_conformance.adapter.registry import adapters, object_disclosure
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.disclosure import WORD
from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import given
from gpu_conformance.model.features import Feature
from gpu_conformance.model.site import Manifest, Site, SiteJob
from gpu_conformance.settings import Settings
from gpu_conformance.text import nearest


def sites_of(files: list[Manifest], settings: Settings, stack: Collection[str] = ()) -> dict[str, Site]:
    """`stack` has the components that the user named, if any."""
    if not files:
        return {}
    _learn_secrets(files)
    adapters_of_sites = {name: kind for name, kind in adapters().items() if Feature.SITE in kind.features}
    able = {name: kind() for name, kind in adapters_of_sites.items() if issubclass(kind, Sites)}
    jobs = [replace(file, obj=given.runnable(file.obj)) for file in files if _is_a_job(file, able.values())]
    others = _distinct([file for file in files if not _is_a_job(file, able.values())])
    used = {
        name: component
        for name, component in able.items()
        if any(file.group in component.site_groups for file in others) or any(component.claims(job.obj) for job in jobs)
    } or {name: component for name, component in able.items() if name in stack}
    if not used:
        raise BadInput(f"the site has no queue or job of {', '.join(able)}; name its component in --stack")
    if stack and not used.keys() & set(stack):
        raise BadInput(f"the site is written for {' and '.join(used)}, which --stack leaves out")
    sites, gpus = {}, sum(node.gpus for node in settings.pool.nodes)
    owners = [next((name for name in used if used[name].claims(job.obj)), next(iter(used))) for job in jobs]
    for name, component in used.items():
        foreign = {group for other in able.values() if other is not component for group in other.site_groups}
        objects = [manifest for manifest in others if manifest.group not in foreign]
        own = [job for job, owner in zip(jobs, owners, strict=True) if owner == name]
        own_jobs = list(_jobs(component, own, objects, settings))
        objects = [manifest for manifest in objects if not any(manifest in job.manifests for job in own_jobs)]
        objects += component.missing_local_queues(objects)
        sites[name] = Site(tuple(objects), tuple(component.site_queues(objects)), tuple(own_jobs), gpus)
    known = {name for job in jobs for name in _names(job)}
    if unknown := [name for name in settings.site.expect if name not in known]:
        raise BadInput(f"site.expect: there is no job {unknown[0]!r}; {nearest(unknown[0], known)}")
    return sites


def _learn_secrets(files: list[Manifest]) -> None:
    """A variable often repeats the name of a team or a queue, which messages must still be able to show."""
    disclosure, objects = object_disclosure(), [file.obj for file in files]
    disclosure.learn(objects, except_words={*adapters(), *WORD.findall(json.dumps(disclosure.pruned(objects)))})


def _is_a_job(manifest: Manifest, components: Collection[Sites]) -> bool:
    """Some kinds of job have no pod template, and show only by the queue that they name."""
    is_claimed = any(other.claims(manifest.obj) and manifest.group not in other.site_groups for other in components)
    return is_claimed or any(given.templates(manifest.obj))


def _distinct(manifests: list[Manifest]) -> list[Manifest]:
    found: dict[tuple[str, ...], Manifest] = {}
    for manifest in manifests:
        first = found.setdefault((manifest.group, manifest.kind, manifest.namespace, manifest.name), manifest)
        if first.obj != manifest.obj:
            raise BadInput(f"{manifest} differs from the one of the same name at {first.place}")
    return list(found.values())


def _names(job: Manifest) -> tuple[str, str]:
    return f"{job.namespace}/{job.name}", job.name


def _jobs(component: Sites, jobs: list[Manifest], objects: list[Manifest], settings: Settings) -> Iterator[SiteJob]:
    groups: dict[tuple[str, str] | Manifest, list[Manifest]] = defaultdict(list)
    for job in jobs:
        name = component.group_name(next(given.templates(job.obj), {}))
        groups[(job.namespace, name) if name else job].append(job)
    taken: Counter[str] = Counter()
    for key, members in groups.items():
        own = [obj for obj in objects if obj.kind == "PodGroup" and (obj.namespace, obj.name) == key]
        names = [name for member in members for name in _names(member) if name in settings.site.expect]
        stem = f"{members[0].namespace}.{key[1] if isinstance(key, tuple) else key.name}"
        taken[stem] += 1
        title = stem + (f".{taken[stem]}" if taken[stem] > 1 else "")
        yield SiteJob(title, (*own, *members), settings.site.expect[names[0]] if names else "run")


def tolerating_the_pool(settings: Settings) -> Settings:
    """With a site, the nodes' taints are meant for the user's jobs, and must not keep the suite's own pods away."""
    keys = dict.fromkeys(taint.key for node in settings.pool.nodes for taint in node.taints)
    tolerations = [*settings.pool.tolerations, *({"key": key, "operator": "Exists"} for key in keys)]
    return settings.model_copy(update={"pool": settings.pool.model_copy(update={"tolerations": tolerations})})
