"""The tables that `diagnose` works from."""

from pathlib import Path
from typing import Any

import yaml


def load(name: str) -> Any:
    return yaml.load(Path(__file__).with_name(f"{name}.yaml").read_bytes(), yaml.CSafeLoader)
