"""`gpu-conformance down`."""

from gpu_conformance.cli.options import local_parser
from gpu_conformance.deployment import clusters


def main(argv: list[str]) -> int:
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
