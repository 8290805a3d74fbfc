"""The file from which the stand-in kubelet learns how to run each image."""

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
    """In these namespaces, an image in neither list fails to pull. Elsewhere its pod is simulated."""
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
        return cls(**fields | {"runnable": {name: Runnable(**entry) for name, entry in fields["runnable"].items()}})
