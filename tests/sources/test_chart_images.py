"""A release's images are those that its chart and its pods ask for, whatever the suite has met before."""

import shutil

import pytest
import yaml

from gpu_conformance.components.kai.adapter import Kai
from gpu_conformance.components.kueue.adapter import Kueue
from gpu_conformance.components.volcano.adapter import Volcano
from gpu_conformance.deployment.assumptions import require_met
from gpu_conformance.deployment.installation import Installation
from gpu_conformance.errors import Unavailable
from gpu_conformance.kube import kinds
from gpu_conformance.model.limits import USUAL
from gpu_conformance.model.results import ComponentInfo
from gpu_conformance.settings import Settings
from gpu_conformance.sources import chart_contents, gomodule
from gpu_conformance.sources.resolve import resolve

NEXT = "v0.99.0"


def write_chart(folder, files, **described):
    files = files | {"Chart.yaml": {"apiVersion": "v2", "name": folder.name, "version": "1.0.0"} | described}
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return folder


def pod(image, **metadata):
    return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": {"containers": [{"image": image}]}}


def test_hooks_sub_charts_values_and_custom_resources_name_images(tmp_path, own_cache):
    services = {
        name: {"service": {"enabled": is_on, "image": {"repository": "r.test", "name": name, "tag": "1.10"}}}
        for name, is_on in (("binder", True), ("adjuster", False))
    }
    templates = {
        "hook": pod("r.test/hook:1", annotations={"helm.sh/hook": "pre-install"}),
        "test": pod("r.test/test:1", annotations={"helm.sh/hook": "test"}),
        "optional": "{{ if .Values.extra }}\n" + yaml.safe_dump(pod("r.test/extra:1")) + "{{ end }}",
        "config": kinds.CONFIG_MAP.new("config", data={"config.yaml": yaml.safe_dump({"spec": services})}),
    }
    chart = write_chart(tmp_path / "main", {f"templates/{name}.yaml": content for name, content in templates.items()})
    write_chart(chart / "charts" / "sub", {"templates/pod.yaml": pod("r.test/sub:1")})

    def images(**values):
        return set(chart_contents.images(chart, "main", "ours", values, "v1.34.3"))

    assert images() == {"r.test/hook:1", "r.test/sub:1", "r.test/binder:1.10"}
    assert images(extra=True) - images() == {"r.test/extra:1"}


@pytest.mark.parametrize(
    ("component", "reference", "files"),
    [
        (Kai, "ghcr.io/kai-scheduler/kai-scheduler/helm-hooks:v1", {"/workspace/app": "helm-hooks"}),
        (Volcano, "docker.io/volcanosh/vc-agent-scheduler:v1", {"/vc-agent-scheduler": "vc-agent-scheduler"}),
        (Kueue, "registry.example.com/ours/kueue:v1", None),
    ],
)
def test_a_new_image_is_made_like_its_siblings_and_a_strangers_is_not_made(component, reference, files):
    layout = component().packaging(NEXT).layout_of(reference)

    assert (layout and layout.files) == files


def test_a_sub_chart_that_the_module_lacks_matters_only_when_it_is_on(tmp_path, own_cache, monkeypatch, base_settings):
    dependency = {"name": "sharing", "version": "~0.1.0", "repository": "oci://r.test", "condition": "sharing.on"}
    files = {"values.yaml": {"sharing": {"on": False}}}
    write_chart(tmp_path / "module" / "charts" / "kueue", files, dependencies=[dependency])
    monkeypatch.setattr(gomodule, "_download", lambda *_: tmp_path / "module")
    chart = gomodule.chart(Kueue().packaging(NEXT).module, NEXT, USUAL)

    assert chart_contents.images(chart, "kueue", "ours", {}, "v1.34.3") == []
    with pytest.raises(
        Unavailable, match="the Go module does not hold the sub-chart sharing, which the values turn on"
    ):
        resolve(Kueue(), NEXT, Settings(**base_settings), values_of=lambda _: [{"sharing": {"on": True}}])


@pytest.fixture
def next_kueue(kueue_build, registry, own_cache, tmp_path, user):
    """Publishes Kueue's chart with its image renamed, an added hook image, and a pod whose image no rendering shows."""
    chart = shutil.copytree(kueue_build / "chart", tmp_path / "chart")
    values = yaml.safe_load((chart / "values.yaml").read_text())
    values["controllerManager"]["manager"]["image"]["repository"] = "registry.k8s.io/kueue/manager"
    (chart / "values.yaml").write_text(yaml.safe_dump(values))

    def job(name, image, annotations):
        container = {
            "name": "main",
            "image": f"registry.k8s.io/kueue/{image}:{NEXT}",
            "command": ["/manager", "--help"],
        }
        template = {"spec": {"restartPolicy": "Never", "containers": [container]}}
        return yaml.safe_dump(kinds.JOB.new(name, annotations=annotations, spec={"template": template}))

    (chart / "templates" / "added.yaml").write_text(job("added", "added", {"helm.sh/hook": "pre-install"}))
    late = job("late", "late", {"helm.sh/hook": "pre-install"})
    (chart / "templates" / "late.yaml").write_text(
        '{{ if lookup "v1" "Namespace" "" "default" }}\n' + late + "{{ end }}"
    )
    registry.push_chart(chart, "kueue/charts", NEXT.removeprefix("v"))

    def run(*images):
        for image in images:
            registry.push_image(f"kueue/{image}:{NEXT}", {"manager": kueue_build / "programs" / "kueue"})
        selection = ("--stack", f"kueue={NEXT}", "-k", "READY-001 or QUOTA-001-kueue")
        return user.run(*selection, settings={"mirror": registry.address})

    return run


def test_a_release_with_a_renamed_and_an_added_image_installs(next_kueue):
    outcome = next_kueue("manager", "added", "late")

    assert (outcome.code, outcome.statuses) == (0, {"READY-001-kueue": "passed", "QUOTA-001-kueue": "passed"})
    assert outcome.components["kueue"]["source"] == "official"
    assert outcome.components["kueue"]["configurations"]["tuned"]["features"], "its configuration was read"
    assert f"kueue also asks for registry.k8s.io/kueue/late:{NEXT}" in outcome.output


def test_a_release_that_defeats_the_suite_is_incomplete_and_has_not_failed(next_kueue):
    outcome = next_kueue("manager", "added")

    assert (outcome.result, outcome.statuses) == ("incomplete", {})
    assert "The suite assumes that every image that its pods ask for can be downloaded" in outcome.problems[0]
    assert f"kueue/late:{NEXT}" in outcome.problems[0]
    assert "_pytest" not in outcome.output


def test_a_release_that_no_longer_serves_our_api_version_is_not_tested(bare_cluster):
    class NextKueue(Kueue):
        kinds = (kinds.Kind("next.example.test/v1beta2", "Widget", "widgets", True),)

    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": {"type": "object"}}}
    names = {"kind": "Widget", "plural": "widgets"}
    spec = {"group": "next.example.test", "names": names, "scope": "Namespaced", "versions": [version]}
    bare_cluster.api.create(kinds.CRD.new("widgets.next.example.test", spec=spec))

    with pytest.raises(Unavailable, match=r"serves Widget as next\S+/v1beta2, but its CRD serves only v1"):
        require_met(Installation(NextKueue(), bare_cluster, ComponentInfo(NEXT, "official")))


@pytest.mark.slow
@pytest.mark.by_hand
def test_an_operand_that_is_not_simulated_is_no_failure_of_the_operator(run_suite):
    settings = {"components": {"gpu-operator": {"values": {"dcgm": {"enabled": True}}}}}

    outcome = run_suite("--stack", "gpu-operator=v25.3.2", "-k", "READY-001", settings=settings)

    assert (outcome.result, outcome.statuses) == ("incomplete", {})
    assert "each operand that is turned on is one that the suite simulates" in outcome.problems[0]
