"""`gpu-conformance up`."""

import os
import shlex
from pathlib import Path

from gpu_conformance import signals
from gpu_conformance.cli.options import local_parser
from gpu_conformance.deployment import controllers, fake_nodes, local, plan
from gpu_conformance.deployment.preflight import Load
from gpu_conformance.errors import BadInput
from gpu_conformance.progress import say
from gpu_conformance.report.scrub import scrubbed

_MARK = b"# Written by gpu-conformance up.\n"


def main(argv: list[str]) -> int:
    parser = local_parser("up", "Starts a local cluster and keeps it. Later runs reuse it if it has their stack.")
    parser.add_argument("--write-kubeconfig", type=Path, metavar="FILE", help="write a kubeconfig for kubectl")
    options = parser.parse_args(argv)
    request = plan.Request.read(options.target, options.stack, options.settings)
    if options.write_kubeconfig:
        _refuse_to_overwrite(options.write_kubeconfig)
    signals.end_gracefully()
    target = plan.local_target(request.target)
    load = Load(target.name, request.settings, len(fake_nodes.pools_of(request.stack.versions)) - 1, cases=0)
    for warning in load.warnings(target.machine(request.settings), workers=0):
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
    print(f"The {environment.target} cluster is up, with {', '.join(environment.installations)}.")
    print(f"  export KUBECONFIG={shlex.quote(str(kubeconfig))}\n  gpu-conformance down")
    return 1 if failures else 0


def _refuse_to_overwrite(path: Path) -> None:
    if not path.absolute().parent.is_dir() or path.is_dir():
        raise BadInput(f"--write-kubeconfig: cannot write a file at {path}")
    if path.exists() and path.stat().st_size and not path.read_bytes().startswith(_MARK):
        raise BadInput(f"--write-kubeconfig: {path} exists and was not written by this command; name another file")
