"""Tells the stand-in kubelet, through a file, what each image name stands for."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Runnable:
    root: str
    config: dict[str, list[str] | str | None]
    needs: str


@dataclass
class ImageTable:
    runnable: dict[str, Runnable] = field(default_factory=dict)
    simulated: list[str] = field(default_factory=list)
    stack_namespaces: list[str] = field(default_factory=list)
    """Here an image in neither list cannot be pulled. Elsewhere its pod goes through the phases with no program."""
    tools: list[str] = field(default_factory=list)
    """Folders with kubectl and openssl, for images that run scripts."""

    def write(self, folder: Path) -> None:
        draft = folder / "images.draft"
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(folder / "images.json")

    @classmethod
    def read(cls, folder: Path) -> "ImageTable":
        if not (folder / "images.json").exists():
            return cls()
        fields = json.loads((folder / "images.json").read_text())
        return cls(**fields | {"runnable": {name: Runnable(**each) for name, each in fields["runnable"].items()}})
