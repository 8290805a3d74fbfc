"""`gpu-conformance list`."""

from gpu_conformance.checks import catalogue
from gpu_conformance.cli.options import new_parser


def main(argv: list[str]) -> int:
    new_parser("list", "Prints the catalogue of checks.").parse_args(argv)
    checks = catalogue()
    for check in checks:
        supports = f"; supports {check.supports}" if check.supports else ""
        print(f"{check.id:<10} {check.level:<6} {check.requirement}")
        print(f"{'':18}{', '.join(check.components)}; profile {check.profile}{supports}")
    print(f"{len(checks)} checks, {sum(len(check.cases) for check in checks)} cases")
    return 0
