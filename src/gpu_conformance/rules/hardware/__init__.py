"""Parses what a GPU node and its programs report about the hardware, and finds errors in it. It does no I/O.

An error is worded to follow the node's name. A rule that cannot judge a node raises `CannotRun`.
"""

from gpu_conformance.errors import HarnessError

SHOWN = 1500  # characters of a program's output


class Broken(Exception):
    """A program says that the node does not work."""


class NotRun(HarnessError):
    """A program gave no result for the node, so the node neither passes nor fails."""


class Unreadable(NotRun):
    def __init__(self, program: str, printed: str) -> None:
        super().__init__(f"the output of {program} is cut short or unknown: {ending(printed)}")


def ending(printed: str) -> str:
    text = printed.strip()
    return f"...{text[-SHOWN:]}" if len(text) > SHOWN else text or "it printed nothing"
