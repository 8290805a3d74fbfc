"""On kind, the fake node runs with nothing but the modules and wheels of its image."""

import shutil
import subprocess
import sys
from importlib.metadata import version

from gpu_conformance.adapter.registry import node_agents
from gpu_conformance.sources import node_image

PROGRAM = """
import importlib, sys
before = set(sys.modules)
for name in sys.argv[1:]:
    importlib.import_module(name)
files = {name: getattr(module, "__file__", None) or "" for name, module in sys.modules.items() if name not in before}
assert all(file.startswith(sys.path[0]) for name, file in files.items() if file and name.startswith("gpu_conformance"))
print(*{name.partition(".")[0] for name, file in files.items() if "site-packages" in file})
"""


def test_the_agents_import_nothing_else(tmp_path):
    agents = node_agents().of_components
    for place, source in node_image.sources(agents).items():
        (tmp_path / place).parent.mkdir(parents=True, exist_ok=True)
        (shutil.copytree if source.is_dir() else shutil.copy)(source, tmp_path / place)
    (tmp_path / "gpu_conformance" / "__init__.py").touch()  # or the installed package would come first
    (tmp_path / "main.py").write_text(PROGRAM)
    programs = [f"gpu_conformance.fakenode.{name}" for name in ("agent", "endpoints", "smi")]

    command = [sys.executable, tmp_path / "main.py", *programs, *(type(agent).__module__ for agent in agents)]
    libraries = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.split()

    assert set(libraries) <= {"google", "grpc", "grpc_health", "grpc_tools", "tenacity", "typing_extensions", "urllib3"}


def test_the_wheels_are_those_that_the_tests_use():
    assert [f"{name}=={version(name)}" for name, _, _ in (wheel.partition("==") for wheel in node_image.WHEELS)] == [
        *node_image.WHEELS
    ]
