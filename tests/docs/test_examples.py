"""The real readers accept the examples in the docs."""

import yaml

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.diagnose.extension import Extension
from gpu_conformance.layout import DATA
from gpu_conformance.model import defects
from gpu_conformance.settings import Settings
from gpu_conformance.settings_file import read_settings


def test_every_yaml_example_loads(code_blocks, tmp_path):
    file = tmp_path / "example.yaml"

    for example in code_blocks("yaml"):
        file.write_text(example, encoding="utf-8")
        if example.startswith("# defects.yaml"):
            assert defects.read(file, "packing")
        else:
            assert read_settings(file, adapters()) != Settings(), example


def test_the_workflow_examples_use_only_inputs_of_the_action(code_blocks):
    inputs = yaml.safe_load((DATA / "action.yml").read_text("utf-8"))["inputs"]

    for example in code_blocks("yml"):
        loaded = yaml.safe_load(example)
        for steps in [job["steps"] for job in loaded["jobs"].values()] if "jobs" in loaded else [loaded]:
            assert steps[-1]["with"].keys() <= inputs.keys()


def test_the_diagnosis_example_runs(code_blocks):
    (example,) = [block for block in code_blocks("python") if "EXTENSION" in block]
    names = {}

    exec(example, names)

    assert isinstance(names["EXTENSION"], Extension)
