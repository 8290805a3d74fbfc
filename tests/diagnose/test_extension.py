"""A plug-in component adds its own kinds to a snapshot, with a `diagnosis.py` beside its adapter."""

import importlib
import sys

import pytest
from diagnose_objects import make, pod
from diagnose_texts import as_json, files

from gpu_conformance.adapter import registry
from gpu_conformance.diagnose import findings_for, saved
from gpu_conformance.diagnose.extension import extensions

ADAPTER = """
from gpu_conformance.components.kubernetes.adapter import Kubernetes
from gpu_conformance.diagnose.finding import Symptom

def closed_lanes(view):
    for lane in view.all("Lane.example.com"):
        if lane["spec"]["closed"]:
            yield Symptom("queue-closed", lane["metadata"]["name"], "spec.closed is true")

class Lanes(Kubernetes):
    name = "lanes"
    diagnosis_rules = (closed_lanes,)
"""
DIAGNOSIS = """
from gpu_conformance.diagnose.extension import Extension
from gpu_conformance.diagnose.scalars import flag, word

EXTENSION = Extension(
    shapes={"Lane.example.com": {"spec": {"closed": flag}}, "Pod": {"spec": {"hostname": word}}},
    annotations=r"example[.]com/",
)
"""
ANNOTATIONS = {"example.com/owner": "ml", "other.org/note": "s3cr3t"}
LANE = make("example.com/v1", "Lane", "fast", annotations=ANNOTATIONS, spec={"closed": True, "key": "s3cr3t"})


@pytest.fixture
def plug_in(tmp_path, monkeypatch):
    package = tmp_path / "lanes_plug_in"
    package.mkdir()
    for name, text in {"__init__": "", "adapter": ADAPTER, "diagnosis": DIAGNOSIS}.items():
        (package / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    findings_for(files(dump=as_json([pod()])))  # fills the registry's caches, so that the plug-in stays out of them
    adapters = registry.adapters() | {"lanes": importlib.import_module("lanes_plug_in.adapter").Lanes}
    monkeypatch.setattr(registry, "adapters", lambda: adapters)
    extensions.cache_clear()
    yield
    extensions.cache_clear()
    for name in [name for name in sys.modules if name.startswith("lanes_plug_in")]:
        del sys.modules[name]


def test_without_the_plug_in_its_kind_is_dropped():
    assert files(dump=as_json([LANE])).objects == []


def test_its_kind_is_saved_with_only_the_declared_fields_and_reaches_its_rule(plug_in):
    text = saved.dumps(files(dump=as_json([LANE])))
    reopened = files(copy=text)

    assert "s3cr3t" not in text
    assert reopened.objects[0]["metadata"]["annotations"] == {"example.com/owner": "ml"}
    assert (findings_for(reopened)[0].code, findings_for(reopened)[0].subject) == ("queue-closed", "fast")


def test_it_cannot_change_what_is_kept_of_a_pod(plug_in):
    (kept,) = files(dump=as_json([pod(spec={"hostname": "private"})])).objects

    assert "containers" in kept["spec"] and "hostname" not in kept["spec"]
