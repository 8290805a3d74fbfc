"""Where things are on disk."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
DATA = PACKAGE / "_data" if (PACKAGE / "_data").is_dir() else PACKAGE.parent.parent
"""The parent of `suites/`, `manifests/` and `kind-configs/`: in the package in a wheel, or the root of a checkout."""
MANIFESTS = DATA / "manifests"


def cache_dir() -> Path:
    return Path(os.environ.get("GPU_CONFORMANCE_CACHE") or platformdirs.user_cache_dir("gpu-conformance")).absolute()


def state_dir() -> Path:
    return Path(os.environ.get("GPU_CONFORMANCE_STATE") or platformdirs.user_state_dir("gpu-conformance")).absolute()
