"""How a run was told to approach an existing cluster."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Access:
    kubeconfig: Path | None
    context: str | None
    disruptive: bool = False
    dry_run: bool = False
    nodes: str | None = None
    remaining: Path | None = None
    worker: tuple[int, int] = (0, 1)
    """Which of how many xdist workers this is. Each takes its own part of the nodes and of the budget."""
    agree: Callable[[list[str]], list[str]] = list
    """Gives every worker the nodes that the first one chose: a late one would find the others' pods on them."""

    @property
    def named_nodes(self) -> set[str]:
        return set(filter(None, map(str.strip, (self.nodes or "").split(","))))
