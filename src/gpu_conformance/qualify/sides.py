"""Works out the stacks of the baseline and the candidate, and how their site files differ."""

from pathlib import Path

from gpu_conformance.adapter.registry import adapters, public_annotations
from gpu_conformance.adapter.sites import Sites
from gpu_conformance.deployment.plan import Request
from gpu_conformance.deployment.values import flattened
from gpu_conformance.disclosure import Disclosure
from gpu_conformance.errors import BadInput
from gpu_conformance.report.differences import between
from gpu_conformance.stack import STOCK, Stack

_KINDS_WITHOUT_SECRETS = ("Namespace", "PriorityClass", "ResourceQuota", "LimitRange")


def stacks(
    target: str, named: tuple[str | None, str | None], settings: tuple[Path | None, Path | None]
) -> tuple[str, str]:
    """Without --baseline, the settings name the stack. The candidate inherits what it does not name."""
    baseline, candidate = named
    if not candidate and settings[0] == settings[1]:
        raise BadInput("name what changes, with --candidate or --candidate-settings")
    before, after = (Request.read(target, baseline, file) for file in settings)
    if not before.stack.named:
        raise BadInput("give --baseline, or --settings with a `site` or with `values_files`")
    inherited = _entries(after.stack if after.stack.named else before.stack)
    if before.settings.kubernetes and not after.settings.kubernetes:
        inherited[STOCK] = f"{STOCK}={before.settings.kubernetes}"
    changes = {entry.partition("=")[0].strip(): entry for entry in (candidate or "").split(",") if entry.strip()}
    return ",".join(_entries(before.stack).values()), ",".join((inherited | changes).values())


def _entries(stack: Stack) -> dict[str, str]:
    """Returns the entries of `--stack`. Kubernetes is in every stack, but is listed only if the user named it."""
    entries = {name: f"{name}={version}" if version else name for name, version in stack.versions.items()}
    return {name: entry for name, entry in entries.items() if entry != STOCK} or entries


def site_differences(before: Request, after: Request) -> list[str]:
    return between(_flat(before), _flat(after))


def _flat(request: Request) -> dict[str, str]:
    """Flattens the site to dotted keys. A queue's fields are all known, but most fields of a job may hold a secret."""
    found = dict(flattened(request.settings.pool.model_dump(include={"nodes"}, exclude_defaults=True), "pool"))
    for name, site in request.sites.items():
        component = adapters()[name]
        assert issubclass(component, Sites)
        for manifest in (*site.objects, *(part for job in site.jobs for part in job.manifests)):
            is_typed = manifest.group in component.site_groups or manifest.kind in _KINDS_WITHOUT_SECRETS
            shown = Disclosure(adapters(), public_annotations(), is_typed).masked(manifest.obj)
            title = str(manifest).removeprefix(f"{manifest.place}: ")
            found |= {
                f"{title} {key}": value
                for key, value in flattened(shown)
                if key.startswith(("spec", "value", "metadata.labels"))
            }
    return found
