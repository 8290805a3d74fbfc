"""The two sides of a qualification, from its options, and how their files differ."""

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
    """Without --baseline, the settings name the stack, and --candidate needs to name only what changes."""
    baseline, candidate = named
    if not candidate and settings[0] == settings[1]:
        raise BadInput("name what changes, with --candidate or --candidate-settings")
    if baseline:
        return baseline, candidate or baseline
    before, after = (Request.read(target, None, each).stack for each in settings)
    if not before.named:
        raise BadInput("give --baseline, or --settings with a `site` or with `values_files`")
    changes = {entry.partition("=")[0].strip(): entry for entry in (candidate or "").split(",") if entry.strip()}
    return ",".join(_names(before)), ",".join((_names(after if after.named else before) | changes).values())


def _names(stack: Stack) -> dict[str, str]:
    return {name: name for name in stack.versions if name != STOCK}


def site_differences(before: Request, after: Request) -> list[str]:
    return between(_flat(before), _flat(after))


def _flat(request: Request) -> dict[str, str]:
    """A queue's fields are all known. A job of any kind may have any field, and most of them could hold a secret."""
    found = dict(flattened(request.settings.pool.model_dump(include={"nodes"}, exclude_defaults=True), "pool"))
    for name, site in request.sites.items():
        component = adapters()[name]
        assert issubclass(component, Sites)
        for each in (*site.objects, *(manifest for job in site.jobs for manifest in job.manifests)):
            is_typed = each.group in component.site_groups or each.kind in _KINDS_WITHOUT_SECRETS
            shown = Disclosure(adapters(), public_annotations(), is_typed).masked(each.obj)
            title = str(each).removeprefix(f"{each.place}: ")
            found |= {
                f"{title} {key}": value
                for key, value in flattened(shown)
                if key.startswith(("spec", "value", "metadata.labels"))
            }
    return found
