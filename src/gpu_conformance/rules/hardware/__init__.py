"""What a GPU node and the programs on it say of its hardware, and what is wrong with that. No I/O.

A fault is worded to follow the node's name. A rule that cannot judge a node raises `CannotRun`.
"""

from gpu_conformance.errors import HarnessError

SHOWN = 1500
"""Of a program's output."""


class Broken(Exception):
    """A program says that the node does not work."""


class NotRun(HarnessError):
    """A program gave no result for the node, so it shows nothing either way."""


class Unreadable(NotRun):
    """A program's output is cut short or unknown."""

    def __init__(self, program: str, printed: str) -> None:
        super().__init__(f"the output of {program} is cut short or unknown: {ending(printed)}")


def ending(printed: str) -> str:
    text = printed.strip()
    return f"...{text[-SHOWN:]}" if len(text) > SHOWN else text or "it printed nothing"
