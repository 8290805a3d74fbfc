"""`gpu-conformance explore`."""

from pathlib import Path

from gpu_conformance.cli import run
from gpu_conformance.cli.options import local_parser


def main(argv: list[str]) -> int:
    parser = local_parser("explore", "Runs episodes of random operations, and shrinks each failure to a few steps.")
    parser.allow_abbrev, parser.epilog = False, "Other options, such as -k and -n, go to pytest."
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="the first seed (default: 1)")
    parser.add_argument("--minutes", type=float, metavar="M", help="keep starting episodes (default: run three seeds)")
    parser.add_argument("--steps", type=int, default=30, metavar="N", help="steps in each episode (default: 30)")
    parser.add_argument("--configuration", metavar="NAME,...", help="the configurations of the components")
    parser.add_argument("--devices", metavar="NAME,...", help="the device schemes")
    parser.add_argument(
        "--report-dir", type=Path, metavar="DIR", help="for the report and findings/ (default: reports)"
    )
    options, rest = parser.parse_known_args(argv)
    arguments = ["-m", "explore"]
    for name, value in vars(options).items():
        if value is not None:
            prefix = "explore-" if name in ("seed", "minutes", "steps") else ""
            arguments.append(f"--{prefix}{name.replace('_', '-')}={value}")
    return run.main([*arguments, *rest])
