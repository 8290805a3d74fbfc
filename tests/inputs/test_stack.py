"""`--stack`."""

import json

import pytest

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.settings_file import parse_stack
from gpu_conformance.targets.kind.target import KindTarget


def test_default_is_every_component_and_names_none():
    stack = parse_stack(None, adapters())

    assert stack.versions == dict.fromkeys(adapters())
    assert not stack.named


def test_components_come_in_the_order_of_installation_with_kubernetes():
    stack = parse_stack(" kai = 0.16.9 , gpu-operator,kueue=v0.18.0-rc.1,", adapters())

    assert stack.named
    assert list(stack.versions.items()) == [
        ("kubernetes", None),
        ("gpu-operator", None),
        ("kueue", "v0.18.0-rc.1"),
        ("kai", "v0.16.9"),
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("keue", "unknown component 'keue'; did you mean 'kueue'?"),
        ("gpu_operator", "did you mean 'gpu-operator'?"),
        ("KAI", "did you mean 'kai'?"),
        ("zzz", "choose from"),
        ("kai,kai=v0.16.9", "kai is named twice"),
        ("kai=latest", "'latest' is not a version of kai"),
        ("kai=", "'' is not a version of kai"),
        ("kai=../v1.2.3", "is not a version of kai"),
        ("kubernetes=one", "is not a version of kubernetes"),
        ("kueue=v0.19", "is not a version of kueue"),
        (" , ", "names no component"),
    ],
)
def test_mistake_is_named(text, cause):
    with pytest.raises(BadInput) as caught:
        parse_stack(text, adapters())

    assert cause in str(caught.value)


@pytest.mark.parametrize(
    ("stack", "in_file", "node_image"),
    [("kubernetes=1.33.4", "v1.32", "v1.33.4"), ("kubernetes", "v1.33", "v1.33.7"), ("kubernetes", None, "v1.34.3")],
)
def test_the_version_of_kubernetes_comes_from_the_stack_and_then_the_settings(tmp_path, stack, in_file, node_image):
    file = tmp_path / "settings.yaml"
    file.write_text(json.dumps({"mirror": "m.test", "components": {"kubernetes": {"version": in_file}}}))

    assert KindTarget.images(Request.read("kind", stack, file).settings)[0] == f"m.test/kindest/node:{node_image}"
