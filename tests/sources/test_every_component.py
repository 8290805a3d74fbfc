"""Each component's official path, with its Helm repository or chart registry and its images on loopback."""

import functools
import http.server
import subprocess
import threading

import pytest
import yaml

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.kube import kinds, objects
from gpu_conformance.model.limits import Limits
from gpu_conformance.settings import Settings
from gpu_conformance.sources import gomodule, processor, tools
from gpu_conformance.sources.registry import mirrored, mirrored_chart, pull_image
from gpu_conformance.sources.resolve import resolve
from gpu_conformance.sources.retry import ATTEMPTS

pytestmark = pytest.mark.usefixtures("own_cache", "helm_history")
CHARTS = [
    name
    for name in adapters()
    if name not in ("kubernetes", "device-plugin", "karpenter", "mpi-operator", "training-operator")
]


@pytest.fixture
def helm_history(tmp_path, monkeypatch):
    """The user has run `helm repo add`."""
    (tmp_path / "helm").mkdir()
    (tmp_path / "helm" / "repositories.yaml").write_text("repositories:\n- {name: theirs, url: 'http://127.0.0.1:1'}\n")
    monkeypatch.setenv("HELM_CONFIG_HOME", str(tmp_path / "helm"))


@pytest.fixture
def repository(tmp_path, monkeypatch):
    """A Helm repository, which first answers with each of its `faults`."""
    monkeypatch.setattr(Settings, "limits", Limits(retry=0.01))

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_GET(self):
            self.send_error(server.faults.pop()) if server.faults else super().do_GET()

    (folder := tmp_path / "repository").mkdir()
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as server:
        server.faults, server.folder, server.url = [], folder, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def publish(registry, repository, tmp_path, monkeypatch):
    """Publishes a component's default release in the way of its makers, and returns the function that gets it."""

    def run(name, *, third_party=True):
        component, helm = adapters()[name](), tools.client("helm")
        packaging = component.packaging(version := component.versions[0])
        (chart := tmp_path / "chart").mkdir()
        (chart / "Chart.yaml").write_text(f"{{apiVersion: v2, name: {packaging.chart.split('/')[-1]}, version: 1.0.0}}")
        hooks = [f"docker.io/third-party/{name}:v1" for name in packaging.optional_images]
        images = [f"{layout.repository}:{version}" for layout in packaging.images]
        pod = kinds.POD.new("all", spec={"containers": [{"image": image} for image in images + hooks]})
        (chart / "templates").mkdir()
        (chart / "templates" / "pod.yaml").write_text(yaml.safe_dump(pod))
        if packaging.chart.startswith("oci://"):
            registry.push_chart(chart, "/".join(packaging.chart.split("/")[3:-1]), packaging.chart_version)
        else:
            package = ["package", chart, f"--version={packaging.chart_version}", f"--destination={repository.folder}"]
            for command in (package, ["repo", "index", repository.folder, f"--url={repository.url}"]):
                subprocess.run([helm, *command], check=True)
        for image in images + hooks * third_party:
            registry.push_image(mirrored(image, "m").removeprefix("m/"), {"program": image.encode()})

        def on_loopback(chart, mirror):
            return (
                mirrored_chart(chart, mirror) if chart.startswith("oci") else f"{repository.url}/{chart.split('/')[-1]}"
            )

        monkeypatch.setattr("gpu_conformance.sources.registry.mirrored_chart", on_loopback)
        return lambda: resolve(component, None, Settings(mirror=registry.address))

    return run


@pytest.mark.parametrize("name", CHARTS)
def test_the_default_release_downloads_despite_the_users_helm_repositories(publish, name):
    component = adapters()[name]()
    packaging = component.packaging(component.versions[0])

    release = publish(name)()

    assert (release.source, release.version, release.notes) == ("official", component.versions[0], ())
    assert len(release.images) == len(packaging.images) + len(packaging.optional_images)


def test_the_official_image_of_the_device_plugin_gets_the_fake_library(registry):
    component = adapters()["device-plugin"]()
    registry.push_image("nvidia/k8s-device-plugin:v0.20.0", {"program": b""})

    release = resolve(component, None, Settings(mirror=registry.address), default="v0.20.0")

    (image,) = release.images
    assert (release.source, release.version, release.notes) == ("official", "v0.20.0", ())
    assert "LD_LIBRARY_PATH=/opt/fake-driver" in image.config["config"]["Env"]
    assert len(image.layers) == len(image.config["rootfs"]["diff_ids"]) == 2


def test_published_manifests_become_a_chart_that_runs_the_official_image(registry, tmp_path, monkeypatch):
    account = {"kind": "ServiceAccount", "name": "mpi", "namespace": "theirs"}
    pod = {"serviceAccountName": "mpi", "containers": [{"name": "main", "image": "old", "args": ["{{ -v }}"]}]}
    published = [
        kinds.NAMESPACE.new("theirs"),
        kinds.CRD.new("mpijobs.kubeflow.org"),
        *(kinds.CLUSTER_ROLE.new(name, rules=[]) for name in ("mpi", "viewer")),
        kinds.CLUSTER_ROLE_BINDING.new("mpi", subjects=[account]),
        kinds.DEPLOYMENT.new("mpi", "theirs", spec={"template": {"spec": pod}}),
    ]
    (file := tmp_path / "deploy" / "v2beta1" / "mpi-operator.yaml").parent.mkdir(parents=True)
    file.write_text(yaml.safe_dump_all(published))
    monkeypatch.setattr(gomodule, "_download", lambda *_: tmp_path)
    registry.push_image("mpioperator/mpi-operator:0.8.2", {"program": b""})
    component = adapters()["mpi-operator"]()

    release = resolve(component, None, Settings(mirror=registry.address))

    values = component.values(release) | component.gang_values("volcano") | {"moreRules": [{"verbs": ["get"]}]}
    command = [tools.client("helm"), "template", release.chart, "--namespace=ours", "--include-crds", "--values=-"]
    text = subprocess.run(command, input=yaml.safe_dump(values), text=True, capture_output=True, check=True).stdout
    made = {objects.title(obj): obj for obj in yaml.safe_load_all(text) if obj}
    (container,) = made["Deployment ours/mpi"]["spec"]["template"]["spec"]["containers"]
    assert (release.source, len(made)) == ("official", 5)
    assert release.has_image(container["image"])
    assert container["args"] == ["{{ -v }}", "--gang-scheduling=volcano"]
    assert [len(made[f"ClusterRole {name}"]["rules"]) for name in ("mpi", "viewer")] == [1, 0]
    assert made["ClusterRoleBinding mpi"]["subjects"][0]["namespace"] == "ours"


def test_hami_does_without_the_image_of_its_hook_and_says_so(publish):
    release = publish("hami", third_party=False)()

    assert release.source == "official"
    assert "the suite did the work of the chart's hook" in release.notes[0]
    assert adapters()["hami"]().values(release)["scheduler"]["patch"] == {"enabled": False}


def test_a_transient_error_is_retried(publish, repository):
    get = publish("gpu-operator")
    repository.faults = [503, 429, 502]

    assert (get().source, repository.faults) == ("official", [])


def test_a_refusal_is_not_retried(publish, repository):
    get = publish("hami")
    repository.faults = [403, 403]

    with pytest.raises(Unavailable, match="403"):
        get()
    assert repository.faults == [403]


def test_in_ci_a_lasting_error_never_changes_the_version(publish, repository, monkeypatch):
    get, repository.faults = publish("gpu-operator"), [503] * ATTEMPTS
    monkeypatch.setenv("CI", "true")

    with pytest.raises(Unavailable, match=r"gpu-operator v26\.7\.0 could not be downloaded or built.*503"):
        get()


def test_elsewhere_the_release_says_which_version_was_wanted_and_why(publish, repository, monkeypatch, tmp_path):
    get, repository.faults = publish("gpu-operator"), [503] * ATTEMPTS
    monkeypatch.delenv("CI", raising=False)
    (tmp_path / "programs").mkdir()
    for name in ("gpu-operator", "assets", "manifests"):
        (tmp_path / "programs" / name).touch()
    monkeypatch.setattr(gomodule, "chart", lambda *_: tmp_path / "chart")
    monkeypatch.setattr(gomodule, "programs", lambda *_, wait: tmp_path / "programs")

    release = get()

    assert release.version == "v25.3.2"
    assert "tested in place of v26.7.0" in release.notes[0] and "503" in release.notes[0]


@pytest.mark.parametrize(
    ("versions", "organisation"),
    [
        ("v0.8.5 v0.9.15 v0.10.5 v0.12.17 v0.13.0", "nvidia"),
        ("v0.9.16 v0.9.20 v0.12.18 v0.12.23 v0.13.1 v0.14.0-rc1 v0.16.9 v1.0.0 dev", "kai-scheduler"),
    ],
)
def test_where_each_release_of_kai_is_published(versions, organisation):
    charts = {adapters()["kai"]().packaging(version).chart for version in versions.split()}

    assert charts == {f"oci://ghcr.io/{organisation}/kai-scheduler/kai-scheduler"}


def test_an_image_with_one_platform_is_refused_if_that_is_another(registry):
    source = registry.push_image("one:1", {"a": b""}) + f"-{processor.of_host()}"

    with pytest.raises(BadInput, match=f"holds an image for {processor.of_host()} .*the cluster runs riscv64"):
        pull_image(source, "example.test/one:1", "riscv64")
