"""`gpu-conformance diagnose`: explains saved output, or a live cluster."""

import dataclasses
import io
import json
import sys
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from gpu_conformance.cli.options import new_parser
from gpu_conformance.diagnose import Snapshot, findings_for, saved, types
from gpu_conformance.diagnose.finding import Finding, some
from gpu_conformance.diagnose.question import Answer, answer
from gpu_conformance.diagnose.readers.files import read_paths
from gpu_conformance.errors import BadInput
from gpu_conformance.kube import objects


def main(argv: Sequence[str]) -> int:
    description = "Says why GPUs are missing or a job is not running, from saved output or a live cluster."
    epilog = "Exits 0 with no error finding, 1 with one, and 2 if nothing can be read."
    parser = new_parser("diagnose", description, epilog)
    path_help = "a file, folder or archive; - for stdin; or job/NAME"
    parser.add_argument("paths", nargs="*", type=Path, metavar="PATH", help=path_help)
    parser.add_argument("-n", "--namespace", metavar="NAME", help="the namespace of the job or other TYPE/NAME")
    parser.add_argument("--kubeconfig", type=Path, metavar="FILE", help="read the live cluster of this kubeconfig")
    parser.add_argument("--context", metavar="NAME", help="read the live cluster of this context")
    parser.add_argument("--save", type=Path, metavar="FILE", help="write the snapshot, with no Secrets or env values")
    parser.add_argument("--json", action="store_true", help="print JSON")
    options = parser.parse_intermixed_args(argv)
    is_live = bool(options.kubeconfig or options.context)
    two_parts = [path for path in options.paths if len(path.parts) == 2 and not path.is_absolute()]
    targets = [path for path in two_parts if not path.exists()] if is_live or options.namespace else []
    options.paths = [path for path in options.paths if path not in targets]
    namespace = options.namespace or "default"
    if len(targets) > 1 or (options.namespace and not targets):
        parser.error("name one thing to explain, such as job/train -n team")
    if bool(options.paths) == is_live:
        parser.error("give either PATHs to saved output, or --context or --kubeconfig for a live cluster")
    inputs = filter(None, (*options.paths, options.kubeconfig))
    if options.save and options.save.resolve() in map(Path.resolve, inputs):
        parser.error(f"--save would overwrite the input {options.save}")

    fallback = namespace if targets else ""
    snapshot = _from_cluster(options.kubeconfig, options.context, fallback) if is_live else read_paths(options.paths)
    if options.save:
        saved.save(snapshot, options.save)
    found = answer(snapshot, targets[0].as_posix(), namespace) if targets else Answer([], findings_for(snapshot))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    print((_as_json if options.json else _as_text)(snapshot, found.findings, found.trail))
    return int(any(finding.severity == "error" for finding in found.findings))


def _from_cluster(kubeconfig: Path | None, context: str | None, namespace: str) -> Snapshot:
    from gpu_conformance.diagnose.live import take_confirmed
    from gpu_conformance.kube.connect import connect_named

    snapshot = take_confirmed(connect_named(kubeconfig, context), namespace=namespace)
    if not snapshot.listed:
        raise BadInput(f"nothing could be read: {some(gap.reason for gap in snapshot.gaps)}")
    return snapshot


def _as_text(snapshot: Snapshot, findings: list[Finding], trail: Sequence[str]) -> str:
    severities = Counter(finding.severity for finding in findings)
    read = ", ".join(f"{what}: {count}" for what, count in _coverage(snapshot).items() if count) or "nothing"
    tally = f"Errors: {severities['error']}, warnings: {severities['warning']}, notes: {severities['info']}."
    text = "".join(f"{line}\n" for line in trail)
    text += "".join(f"{finding}\n" if finding.caused_by else f"\n{finding}\n" for finding in findings)
    return f"{text}\n{tally} This covers only what was read ({read}).".lstrip()


def _as_json(snapshot: Snapshot, findings: list[Finding], trail: Sequence[str]) -> str:
    document = {"findings": list(map(dataclasses.asdict, findings)), "read": _coverage(snapshot)}
    return json.dumps(document | ({"trail": list(trail)} if trail else {}), indent=2)


def _coverage(snapshot: Snapshot) -> dict[str, int]:
    distinct = {(types.type_of(obj), objects.namespace(obj), objects.name(obj)) for obj in snapshot.objects}
    by_type = Counter(type_name for type_name, _, _ in distinct)
    return {
        "nodes": by_type[types.NODE],
        "pods": by_type[types.POD],
        "other objects": len(distinct) - by_type[types.NODE] - by_type[types.POD],
        "pod table rows": len(snapshot.pod_rows),
        "nodes with nvidia-smi or logs": len(snapshot.machines),
        "GPUs in nvidia-smi": sum(len(machine.gpus) for machine in snapshot.machines),
        "HAMi metrics": len(snapshot.metrics),
    }
