"""Sorts the files of `site` in the settings into each component's queues and jobs. It needs no cluster."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from gpu_conformance.adapter.registry import adapters, charts, controllers, object_disclosure, with_prerequisites
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.deployment import site_objects
from gpu_conformance.deployment.values import Values
from gpu_conformance.disclosure import WORD
from gpu_conformance.errors import BadInput
from gpu_conformance.jobkinds import given
from gpu_conformance.jobkinds.known import KINDS
from gpu_conformance.kube.kinds import DAEMON_SET, DEPLOYMENT, JOB, POD, STATEFUL_SET
from gpu_conformance.model.features import Feature
from gpu_conformance.model.site import Manifest, Site, SiteJob
from gpu_conformance.report.overview import first_of
from gpu_conformance.settings import Settings
from gpu_conformance.text import nearest

_CONTROLLED = {"": ("Pod",), "batch": ("Job",), "apps": ("Deployment", "StatefulSet", "ReplicaSet")}
"""The kinds that Kubernetes itself runs."""


def sites_of(
    files: list[Manifest], settings: Settings, values: Mapping[str, Values], stack: Collection[str] = ()
) -> dict[str, Site]:
    """`stack` has the components that the user named, if any."""
    if not files:
        return {}
    _learn_secrets(files)
    adapters_of_sites = {name: kind for name, kind in adapters().items() if Feature.SITE in kind.features}
    able = {name: kind() for name, kind in adapters_of_sites.items() if issubclass(kind, Sites)}
    is_a_job = {file: _is_a_job(file, able.values()) for file in files}
    jobs = [replace(file, obj=given.runnable(file.obj)) for file in files if is_a_job[file]]
    is_applied = {file: site_objects.is_applied(file, [*able.values()]) for file in files if not is_a_job[file]}
    others = _distinct([file for file in is_applied if is_applied[file]])
    left_out = [file for file in is_applied if not is_applied[file]]
    used = {
        name: component
        for name, component in able.items()
        if any(file.group in component.site_groups for file in others) or any(component.claims(job.obj) for job in jobs)
    } or {name: component for name, component in able.items() if name in stack or (not stack and values[name].files)}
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
        site = Site(tuple(objects), tuple(component.site_queues(objects)), tuple(own_jobs), gpus)
        kind = component.work_kind(values[name].for_planning(charts()[name]()) if name in charts() else {})
        needed = with_prerequisites([KINDS[kind].controller, *map(site_objects.template_reader, objects)])
        site = replace(
            site, work_kind=kind, controllers=needed, existing=(*site_objects.stand_ins(settings.site.existing),)
        )
        site = replace(site, jobs=tuple(_planned(job, component, site) for job in site.jobs))
        sites[name] = replace(site, notes=tuple(_notes(site, left_out)))
    known = {name for job in jobs for name in _names(job)}
    if unknown := [name for name in settings.site.expect if name not in known]:
        raise BadInput(f"site.expect: there is no job {unknown[0]!r}; {nearest(unknown[0], known)}")
    return sites


def _planned(job: SiteJob, component: Sites, site: Site) -> SiteJob:
    """Finds the job's controllers. A kind that has none here is tested through Jobs with its pod templates."""
    needed, last = with_prerequisites(map(site_objects.controller_of, job.manifests)), job.manifests[-1]
    if needed or last.kind in _CONTROLLED.get(last.group, ()) or last.group in component.site_groups:
        return replace(job, controllers=needed)
    known = [kind for it in controllers().values() for kind in (it.job_type, *it.other_job_types)]
    is_familiar = last.kind in {kind.name for kind in (*known, JOB, POD, DEPLOYMENT, STATEFUL_SET)}
    if is_familiar and last.obj["apiVersion"] != "kubeflow.org/v1":  # the training operator has an MPIJob of its own
        return job  # the API server will say what is wrong with its version
    lacking = f"a local cluster has no controller for the kind {last.kind}"
    if site.queues and not component.claims(last.obj):
        return replace(job, obstacle=f"{lacking}, and it names no queue")
    if site.work_kind not in ("pod", "jobset"):
        return replace(job, obstacle=f"{lacking}, and {component.name} manages neither Jobs nor JobSets")
    made = [replace(last, obj=obj) for obj in given.as_jobs(last.obj, in_a_set=site.work_kind == "jobset")]
    return replace(job, stand_ins=tuple(made), obstacle="" if made else f"{lacking}, and it has no pod template")


def _notes(site: Site, left_out: list[Manifest]) -> Iterator[str]:
    if partly := [str(job) for job in site.jobs if job.stand_ins]:
        yield f"only the pod templates and the queue were tested, for lack of a controller: {first_of(partly, 5)}"
    if site.work_kind != "pod" and site.queues:
        yield f"the queues were tested with the job kind {site.work_kind}, because Jobs and pods are not managed"
    if left_out:
        yield site_objects.left_out_note(left_out)


def _learn_secrets(files: list[Manifest]) -> None:
    """A variable often repeats the name of a team or a queue, which messages must still be able to show."""
    disclosure, objects = object_disclosure(), [file.obj for file in files]
    disclosure.learn(objects, except_words={*adapters(), *WORD.findall(json.dumps(disclosure.pruned(objects)))})


def _is_a_job(manifest: Manifest, components: Collection[Sites]) -> bool:
    """Some kinds of job have no pod template, and show only by the queue that they name."""
    if manifest.kind == DAEMON_SET.name or site_objects.template_reader(manifest):
        return False
    is_claimed = any(other.claims(manifest.obj) and manifest.group not in other.site_groups for other in components)
    return is_claimed or bool(site_objects.controller_of(manifest)) or any(given.templates(manifest.obj))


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
