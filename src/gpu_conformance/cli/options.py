"""The options that several commands share."""

import argparse
from pathlib import Path

LOCAL_TARGETS = ("auto", "embedded", "kind")


def new_parser(command: str, description: str, epilog: str | None = None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(prog=f"gpu-conformance {command}", description=description, epilog=epilog)


def local_parser(command: str, description: str, targets: tuple[str, ...] = LOCAL_TARGETS) -> argparse.ArgumentParser:
    parser = new_parser(command, description)
    parser.add_argument("--target", choices=targets, default="auto", help="the kind of cluster (default: auto)")
    parser.add_argument("--stack", metavar="NAME[=VERSION],...", help="the components (default: all)")
    parser.add_argument("--settings", type=Path, metavar="FILE", help="a settings file")
    return parser


def existing_cluster_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = new_parser(command, description)
    parser.add_argument("--kubeconfig", type=Path, metavar="FILE", help="this or --context is required")
    parser.add_argument("--context", metavar="NAME", help="the context in the kubeconfig")
    return parser
