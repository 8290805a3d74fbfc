"""Renders docs/reference/commands.md from each command's own help."""

import contextlib
import io
import os
import re
from unittest import mock

from docs_source.markdown import page
from gpu_conformance.cli.main import COMMANDS, main


def render() -> str:
    return page(
        "Commands", "each command's --help", "`gpu-conformance --version` prints the version.", *map(_section, COMMANDS)
    )


def _section(command: str) -> str:
    printed = io.StringIO()
    with (
        mock.patch.dict(os.environ, COLUMNS="120", NO_COLOR="1"),
        contextlib.redirect_stdout(printed),
        contextlib.suppress(SystemExit),
    ):
        main([command, "--help"])
    _, *parts = printed.getvalue().strip().split("\n\n")
    lists = [part.partition("\n")[2] for part in parts if re.match(r"(options|positional arguments):", part)]
    options = [line[2:] for line in "\n".join(lists).splitlines() if "--help" not in line]
    prose = [part for part in parts if not re.match(r"(options|positional arguments):", part)]
    return "\n\n".join([f"## `{command}`", *prose, *(["\n".join(["```text", *options, "```"])] if options else [])])
