"""`gpu-conformance explore`."""

from pathlib import Path

from gpu_conformance.cli import run
from gpu_conformance.cli.options import local_parser


def main(argv: list[str]) -> int:
    parser = local_parser("explore", "Plays generated episodes, and shrinks each that breaks a rule to a finding.")
    parser.allow_abbrev, parser.epilog = False, "Other options, such as -k and -n, go to pytest."
    parser.add_argument("--seed", type=int, default=1, metavar="N", help="the first seed (default: 1)")
    parser.add_argument("--minutes", type=float, metavar="M", help="start episodes for so long (default: three seeds)")
    parser.add_argument("--steps", type=int, default=30, metavar="N", help="of each episode (default: 30)")
    parser.add_argument("--configuration", metavar="NAME,...")
    parser.add_argument("--devices", metavar="NAME,...")
    parser.add_argument("--report-dir", type=Path, metavar="DIR", help="gets the folder findings/ (default: reports)")
    options, rest = parser.parse_known_args(argv)
    own = ("seed", "minutes", "steps")
    given = {"explore-" * (name in own) + name.replace("_", "-"): value for name, value in vars(options).items()}
    return run.main(
        ["-m", "explore", *(f"--{name}={value}" for name, value in given.items() if value is not None), *rest]
    )
