"""`gpu-conformance pull`, `up`, `down` and `clean`: they prepare a cluster, and remove what runs left behind."""

import functools
import hashlib
import os
import shlex
from pathlib import Path

from gpu_conformance import signals
from gpu_conformance.adapter.registry import charts
from gpu_conformance.cli.options import LOCAL_TARGETS, existing_cluster_parser, local_parser
from gpu_conformance.deployment import clusters, controllers, existing, fake_nodes, leftovers, local, plan
from gpu_conformance.deployment.preflight import Load
from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects
from gpu_conformance.kube.connect import connect_named
from gpu_conformance.kube.scope import RUN
from gpu_conformance.progress import say
from gpu_conformance.report.scrub import scrubbed
from gpu_conformance.sources import tools
from gpu_conformance.sources.published import Release
from gpu_conformance.sources.resolve import image_references, official_chart, wanted_version
from gpu_conformance.targets.existing.lease import live_runs
from gpu_conformance.text import printable

_MARK = b"# Written by gpu-conformance up.\n"


def pull(argv: list[str]) -> int:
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
    named = {name: version for name, version in request.stack.versions.items() if name in charts()}
    if options.list:
        images = [*target.images(request.settings)]
        found: dict[str, Release] = {}
        for name, version in named.items():
            chart, default = charts()[name](), plan.shipped_version(name, found)
            if not chart.packaging(chart.versions[0]).is_published:
                continue
            wanted = wanted_version(chart, version, request.settings, default)
            found[name] = official_chart(chart, wanted, request.settings)
            images += image_references(
                chart, found[name], request.settings, functools.partial(request.helm_values, name)
            )
        print("\n".join(images))
        return 0
    if options.key:
        pins = [
            tools.CLIENTS,
            tools.KIND,
            tools.KUBECTL,
            tools.CONTROL_PLANE,
            tools.GO,
            tools.GCC,
            request.settings.kubernetes,
        ]
        releases = {name: wanted_version(charts()[name](), named[name], request.settings) for name in named}
        contents = [target.name, target.architecture(), pins, target.images(request.settings), releases]
        print(hashlib.sha256(repr(contents).encode()).hexdigest()[:20])
        return 0
    signals.end_gracefully()
    target.pull(request.settings)
    obtained = plan.obtain(request, target, request.stack.versions)
    for name, release in (obtained.releases | obtained.controllers).items():
        print(f"{name} {release.version} ({release.source})")
    return 0


def up(argv: list[str]) -> int:
    parser = local_parser("up", "Starts a local cluster and keeps it. Later runs reuse it if it has their stack.")
    parser.add_argument("--write-kubeconfig", type=Path, metavar="FILE", help="write a kubeconfig for kubectl")
    options = parser.parse_args(argv)
    request = plan.Request.read(options.target, options.stack, options.settings)
    if path := options.write_kubeconfig:
        if not path.absolute().parent.is_dir() or path.is_dir():
            raise BadInput(f"--write-kubeconfig: cannot write a file at {path}")
        if path.exists() and path.stat().st_size and not path.read_bytes().startswith(_MARK):
            raise BadInput(f"--write-kubeconfig: {path} exists and was not written by this command; name another file")
    signals.end_gracefully()
    target = plan.local_target(request.target)
    load = Load(target.name, request.settings, len(fake_nodes.pools_of(request.stack.versions)) - 1, cases=0)
    for warning in load.warnings(target.machine(request.settings), 0, may_reuse=clusters.is_any_kept(target.name)):
        say(f"warning: {warning}")
    environment = local.bring_up(target, request, plan.obtain(request, target), keep=True)
    if environment.on_demand:
        controllers.install(environment, [*environment.on_demand])
    environment.close()
    kubeconfig = options.write_kubeconfig or environment.cluster.kubeconfig
    if options.write_kubeconfig:
        with open(kubeconfig, "wb", opener=lambda path, flags: os.open(path, flags, 0o600)) as file:
            file.write(_MARK + environment.cluster.kubeconfig.read_bytes())
    installations = environment.installations.values()
    failures = list(filter(None, (installed.helm_failure or installed.health_error for installed in installations)))
    for failure in failures:
        print(scrubbed(failure))
    print(f"The {target.name} cluster is up, with {', '.join(environment.installations)}.")
    print(f"  export KUBECONFIG={shlex.quote(str(kubeconfig))}\n  gpu-conformance down")
    return 1 if failures else 0


def down(argv: list[str]) -> int:
    options = local_parser("down", "Removes all kept clusters, or those of one --target.").parse_args(argv)
    removed = busy = 0
    for folder in clusters.all_folders():
        if not folder.claim():
            print(f"Cluster {folder.path.name} is in use by a run, and stays.")
            busy += 1
        elif options.target in ("auto", folder.record.get("target")):
            folder.remove()
            print(f"Removed cluster {folder.path.name}.")
            removed += 1
        else:
            folder.release()
    if not removed and not busy:
        print("No cluster is kept.")
    return 0


def clean(argv: list[str]) -> int:
    description = "Removes the objects that killed runs left on a cluster. It skips runs that are still active."
    options = existing_cluster_parser("clean", description).parse_args(argv)
    api = connect_named(options.kubeconfig, options.context)
    runs = {objects.labels(obj)[RUN] for obj in leftovers.labelled(api)}
    live = live_runs(api) if runs else set()
    for run in sorted(runs):
        if run not in live:
            leftovers.remove_run(api, run)
        print(printable(f"Run {run} is alive, and is left alone." if run in live else f"Removed what run {run} left."))
    if not runs:
        print("There is nothing to remove.")
    return 0
