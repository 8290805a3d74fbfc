"""`gpu-conformance capture`."""

import shlex
from pathlib import Path

from gpu_conformance.capture import folder
from gpu_conformance.cli.options import existing_cluster_parser
from gpu_conformance.errors import BadInput
from gpu_conformance.kube.connect import connect_named
from gpu_conformance.report.scrub import scrubbed


def main(argv: list[str]) -> int:
    description = "Writes the settings for a local copy of a live cluster. It only reads from the cluster."
    parser = existing_cluster_parser("capture", description)
    parser.add_argument("--to", type=Path, required=True, metavar="DIR", help="a new or empty folder")
    parser.add_argument("--max-nodes", type=int, default=32, metavar="N", help="most GPU nodes to keep (default: 32)")
    options = parser.parse_args(argv)
    if not 1 <= options.max_nodes <= 200:
        raise BadInput("--max-nodes takes a number from 1 to 200")
    folder.require_empty(options.to)
    captured = folder.read(connect_named(options.kubeconfig, options.context), options.max_nodes)
    folder.write(captured, options.to)
    lines = [f"Captured {captured.summary}.", "", "Left out or changed:", *(f"  {note}" for note in captured.notes)]
    run = ["gpu-conformance", "run", "--settings", str(options.to / folder.SETTINGS)]
    if "site" in captured.settings:
        run += ["--profile", "site"]
    print(scrubbed("\n".join([*lines, "", "Next:", f"  {shlex.join(run)}"])))
    return 0
