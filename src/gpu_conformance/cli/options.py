"""The options that the commands for local clusters share."""

import argparse
from pathlib import Path


def local_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=f"gpu-conformance {command}", description=description)
    parser.add_argument("--target", choices=["auto", "embedded", "kind"], default="auto")
    parser.add_argument("--stack", metavar="NAME[=VERSION],...", help="the components (default: all)")
    parser.add_argument("--settings", type=Path, metavar="FILE")
    return parser
