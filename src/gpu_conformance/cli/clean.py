"""`gpu-conformance clean`."""

from gpu_conformance.cli.options import existing_cluster_parser
from gpu_conformance.deployment import leftovers
from gpu_conformance.kube import objects
from gpu_conformance.kube.connect import connect_named
from gpu_conformance.kube.scope import RUN
from gpu_conformance.targets.existing.lease import live_runs
from gpu_conformance.text import printable


def main(argv: list[str]) -> int:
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
