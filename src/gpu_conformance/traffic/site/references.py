"""Finds what a job names and the cluster lacks. Its harmless copy has no volumes, and would not show that."""

from collections.abc import Iterator

from gpu_conformance.adapter.registry import controllers
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.jobkinds import given
from gpu_conformance.kube import objects
from gpu_conformance.kube.api import Api
from gpu_conformance.kube.kinds import CLAIM, PRIORITY_CLASS, RUNTIME_CLASS, SERVICE_ACCOUNT, Kind, Obj
from gpu_conformance.kube.objects import maps, text
from gpu_conformance.model.site import Manifest
from gpu_conformance.text import nearest

SETTINGS = {
    CLAIM: "claims",
    SERVICE_ACCOUNT: "service_accounts",
    RUNTIME_CLASS: "runtime_classes",
    PRIORITY_CLASS: "priority_classes",
}
"""The key under `site.existing` for each kind."""


def of_job(job: Obj) -> Iterator[tuple[Kind, str]]:
    """Yields the objects of Kubernetes' own kinds that the job names. A name is empty where it names none."""
    policies = (("priorityClassName",), ("runPolicy", "schedulingPolicy", "priorityClass"))
    yield from ((PRIORITY_CLASS, text(job, "spec", *path)) for path in policies)
    # A StatefulSet and a JobSet make the claims that they have templates for.
    holders = [job.get("spec"), *maps(job, "spec", "volumeClaimPolicies")]
    made = {
        text(claim, "metadata", "name")
        for part in holders
        for key in ("volumeClaimTemplates", "templates")
        for claim in maps(part, key)
    }
    for spec in (template["spec"] for template in given.templates(job)):
        yield PRIORITY_CLASS, text(spec, "priorityClassName")
        yield RUNTIME_CLASS, text(spec, "runtimeClassName")
        yield SERVICE_ACCOUNT, text(spec, "serviceAccountName") or text(spec, "serviceAccount")
        claims = [text(volume, "persistentVolumeClaim", "claimName") for volume in maps(spec, "volumes")]
        yield from ((CLAIM, name) for name in claims if name not in made)


def missing(api: Api, component: Sites, job: Manifest) -> Iterator[str]:
    templates = [it().template_of(job.obj) for it in controllers().values() if it.runs(job.obj)]
    for kind, name in dict.fromkeys([*of_job(job.obj), *component.references(job.obj), *filter(None, templates)]):
        if not name:
            continue
        known = [*map(objects.name, api.items(kind, job.namespace if kind.namespaced else None))]
        if name not in known:
            where = f" in namespace {job.namespace}" if kind.namespaced else ""
            remedy = f"site.existing.{SETTINGS[kind]}" if kind in SETTINGS else "site.queues"
            close = suggestion if (suggestion := nearest(name, known)).endswith("?") else "If"
            hint = "; if" if close == "If" else f"; {close} If"
            yield f"the site has no {kind.name} {name}{where}{hint} your cluster has it, add it to {remedy}"
