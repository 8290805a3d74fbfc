"""Runs the subcommand, and turns its errors into a message and an exit code."""

import argparse
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence

from gpu_conformance.errors import ConformanceError
from gpu_conformance.text import nearest, printable, redacted

# Each function takes the arguments and returns the exit code. Its module is imported only when it is asked for.
COMMANDS = {
    "run": ("run:main", "run the checks; also takes pytest's options"),
    "list": ("catalogue:main", "print the catalogue of checks"),
    "up": ("clusters:up", "start a local cluster and keep it, for quick reruns and for kubectl"),
    "down": ("clusters:down", "remove the clusters that up started"),
    "qualify": ("qualify:main", "test two stacks and the upgrade between them, and decide go or no go"),
    "explore": ("run:explore", "search for bugs with random operations, and shrink each to a few steps"),
    "replay": ("replay:main", "run a finding of explore again"),
    "capture": ("capture:main", "write the values, nodes and queues of a live cluster as a settings folder"),
    "clean": ("clusters:clean", "remove what killed runs left on a cluster"),
    "pull": ("clusters:pull", "download charts, images and tools, so that a run needs no network"),
    "diagnose": ("diagnose:main", "say why GPUs are missing or a job is not running"),
    "merge": ("merge:main", "join the reports of the shards of a run"),
    "compare": ("compare:main", "compare the reports of two runs"),
    "judge": ("judge:main", "apply the rules to the saved history of a case"),
}


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    parser = argparse.ArgumentParser(
        prog="gpu-conformance",
        description="Checks that a Kubernetes GPU stack hands out GPUs correctly.",
        epilog="commands:\n" + "\n".join(f"  {name:10}{summary}" for name, (_, summary) in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    if arguments[:1] == ["--version"]:
        from importlib.metadata import version  # slow to import

        print(f"gpu-conformance {version('gpu-conformance')}")
        return 0
    parser.add_argument("--version", action="store_true", help="print the version")
    parser.add_argument("command", metavar="COMMAND", help="see `gpu-conformance COMMAND --help`")
    command = parser.parse_args(arguments[:1]).command
    if command not in COMMANDS:
        parser.error(f"unknown command {command!r}; {nearest(command, COMMANDS)}")
    try:
        code = int(pkgutil.resolve_name(f"gpu_conformance.cli.{COMMANDS[command][0]}")(arguments[1:]))
        sys.stdout.flush()
    except BrokenPipeError:  # as in `list | head`. Exit code 1 would mean that a check failed
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except ConformanceError as error:
        print(f"error: {redacted(printable(str(error)))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    return code
