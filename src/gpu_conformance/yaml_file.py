"""Reads a user's YAML file. Any error in it is reported as one line with the file, the line number and the cause."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from gpu_conformance.errors import BadInput
from gpu_conformance.text import decode, read_at_most

MAX_DEPTH = 40
MAX_VALUES_PER_MIB = 100_000
MAX_EXPANSION = 4  # how many times its size limit a file may be, with its aliases expanded
_INVISIBLE = {"\t": "indent with spaces, not tabs", "\xa0": "this line or the one before has a no-break space"}
_HELM_HEADING = re.compile(r"\A(\s*)(?:USER-SUPPLIED|COMPUTED) VALUES:")  # from `helm get values`
IS_A_TEMPLATE = "this is a Helm template; name the folder of its chart"

Location = Sequence[str | int]


@dataclass(frozen=True)
class Document:
    data: Any
    node: yaml.Node

    @property
    def plain(self) -> Any:
        """The data as Kubernetes and Helm read it, with strings for keys and dates."""
        return json.loads(json.dumps(self.data, default=str, skipkeys=True))

    def line(self, where: Location = ()) -> int:
        node, line = self.node, self.node.start_mark.line
        for part in where:
            if isinstance(node, yaml.SequenceNode) and isinstance(part, int):
                node = node.value[part]
                line = node.start_mark.line
            elif isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == str(part):
                        line, node = key.start_mark.line, value
        return line + 1


def read_text(path: Path, noun: str, mib: int) -> str:
    data = read_at_most(path, mib << 20, too_large=f"{noun} may have at most {mib} MiB")
    try:
        return _HELM_HEADING.sub(r"\1", decode(data, errors="strict"))
    except UnicodeDecodeError as error:
        raise BadInput(f"{path}: not UTF-8 or UTF-16 text (at byte {error.start})") from None


def read_documents(path: Path, noun: str, mib: int = 1) -> list[Document]:
    """Returns the documents that are not empty. `noun` names the file in errors, such as "a settings file"."""
    return parse_documents(read_text(path, noun, mib), path, noun, mib)


def parse_documents(text: str, path: Path, noun: str, mib: int) -> list[Document]:
    try:
        _refuse_oversized(text, f"{path}: {noun}", mib)
        nodes = list(yaml.compose_all(text, yaml.CSafeLoader))
        for node in nodes:
            _refuse_repeated_keys(node, path)
        found = zip(yaml.load_all(text, yaml.CSafeLoader), nodes, strict=True)
        return [Document(data, node) for data, node in found if data is not None]
    except yaml.MarkedYAMLError as error:
        if "nesting" in str(error.problem):  # libyaml looks ahead, and hits its own limit first
            raise BadInput(f"{path}: {noun} may have at most {MAX_DEPTH} levels") from None
        mark = error.problem_mark or error.context_mark
        line = mark.line + 1 if mark else 1
        nearby = "".join(text.split("\n")[max(line - 2, 0) : line])
        hints = "".join(f"; {hint}" for invisible, hint in _INVISIBLE.items() if invisible in nearby)
        cause = IS_A_TEMPLATE if "{{" in nearby else f"broken YAML: {error.problem}{hints}"
        raise BadInput(f"{path}:{line}: {cause}") from None
    except (yaml.YAMLError, ValueError) as error:
        raise BadInput(f"{path}: broken YAML: {str(error).splitlines()[0]}") from None
    except (KeyError, IndexError, AttributeError):  # PyYAML raises these for values such as `!!bool maybe`
        raise BadInput(f"{path}: broken YAML: a value does not fit its !!tag") from None


def parse_mapping(text: str, name: str) -> dict[str, Any]:
    """Reads a file that is an entry of a ConfigMap. One that is not a mapping counts as empty."""
    documents = parse_documents(text, Path(name), "an entry of a ConfigMap", 1)
    return dict(documents[0].plain) if documents and isinstance(documents[0].data, dict) else {}


def _refuse_oversized(text: str, subject: str, mib: int) -> None:
    """Measures the documents as if their aliases were expanded, without expanding them."""
    max_values, max_characters = mib * MAX_VALUES_PER_MIB, MAX_EXPANSION * (mib << 20)
    sizes: dict[str | None, tuple[int, int]] = {}
    open_collections: list[tuple[str | None, int, int]] = []
    values = characters = 0
    for event in yaml.parse(text, yaml.CSafeLoader):
        size = (1, 0)
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values, characters))
            sizes[event.anchor] = (max_values, 0)  # an alias inside its own anchor expands forever
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, values_before, characters_before = open_collections.pop()
            sizes[anchor] = (values - values_before, characters - characters_before)
        elif isinstance(event, yaml.ScalarEvent):
            size = sizes[event.anchor] = (1, len(event.value))
        elif isinstance(event, yaml.AliasEvent):
            size = sizes.get(event.anchor, size)
        values, characters = values + size[0], characters + size[1]
        if len(open_collections) > MAX_DEPTH or values > max_values:
            raise BadInput(f"{subject} may have at most {MAX_DEPTH} levels and {max_values} values")
        if characters > max_characters:
            raise BadInput(f"{subject} may have at most {MAX_EXPANSION * mib} MiB of text, with its aliases expanded")


def _refuse_repeated_keys(node: yaml.Node, path: Path) -> None:
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            _refuse_repeated_keys(item, path)
    elif isinstance(node, yaml.MappingNode):
        seen = set()
        for key, value in node.value:
            if isinstance(key, yaml.ScalarNode) and key.value in seen:
                raise BadInput(f"{path}:{key.start_mark.line + 1}: the key {key.value!r} is given twice")
            seen.add(key.value if isinstance(key, yaml.ScalarNode) else None)
            _refuse_repeated_keys(value, path)
