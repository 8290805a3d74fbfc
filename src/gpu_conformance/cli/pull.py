"""`gpu-conformance pull`."""

import functools
import hashlib

from gpu_conformance import signals
from gpu_conformance.adapter.registry import charts
from gpu_conformance.cli.options import LOCAL_TARGETS, local_parser
from gpu_conformance.deployment import existing, plan
from gpu_conformance.sources import tools
from gpu_conformance.sources.resolve import official_images, wanted_version


def main(argv: list[str]) -> int:
    description = "Fills the cache, so that a run with the same options needs no network."
    parser = local_parser("pull", description, (*LOCAL_TARGETS, "existing"))
    parser.epilog = "With --target existing, it only lists the images that the cluster's nodes will pull."
    parser.add_argument("--list", action="store_true", help="only list the official images, one per line")
    parser.add_argument("--key", action="store_true", help="only print a cache key for CI")
    options = parser.parse_args(argv)
    request = plan.Request.read(options.target, options.stack, options.settings)
    if request.target == "existing":
        print("\n".join(existing.images(request.settings).values()))
        return 0
    target = plan.local_target(request.target, check=False)
    if options.list:
        print("\n".join([*target.images(request.settings), *_images(request)]))
        return 0
    if options.key:
        pins = [tools.CLIENTS, tools.KIND, tools.KUBECTL, tools.CONTROL_PLANE, tools.GO, request.settings.kubernetes]
        releases = {
            name: wanted_version(charts()[name](), named, request.settings) for name, named in _charts(request).items()
        }
        contents = [target.name, target.architecture(), pins, target.images(request.settings), releases]
        print(hashlib.sha256(repr(contents).encode()).hexdigest()[:20])
        return 0
    signals.end_gracefully()
    target.pull(request.settings)
    obtained = plan.obtain(request, target, request.stack.versions)
    for name, release in (obtained.releases | obtained.controllers).items():
        print(f"{name} {release.version} ({release.source})")
    return 0


def _images(request: plan.Request) -> list[str]:
    return [
        reference
        for name, named in _charts(request).items()
        for reference in official_images(
            charts()[name](), named, request.settings, functools.partial(request.helm_values, name)
        )
    ]


def _charts(request: plan.Request) -> dict[str, str | None]:
    return {name: named for name, named in request.stack.versions.items() if name in charts()}
