"""What the suite reads from a GitOps repository. kubectl and Helm render it, and no cluster starts."""

import shutil

import pytest
import yaml

from gpu_conformance.deployment.plan import Request
from gpu_conformance.errors import BadInput
from gpu_conformance.kube.objects import dig
from gpu_conformance.layout import DATA

QUEUES = "platform/queues"
FLUX_RELEASE = """
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: kueue, namespace: kueue-system}
spec:
  chart: {spec: {chart: kueue, version: 0.18.1}}
  valuesFrom:
    - {kind: ConfigMap, name: shared}
    - {kind: Secret, name: private}
  values: {controllerManager: {replicas: 3}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: shared}
data: {values.yaml: "controllerManager: {replicas: 2, imagePullSecrets: []}"}
"""
FLUX_KUSTOMIZATION = """
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: queues}
spec:
  path: ./platform/queues/base
  postBuild: {substitute: {QUOTA: "12"}}
"""


class Repository:
    """A copy of the example, in the current folder."""

    def __init__(self, folder):
        self.folder = folder
        self.settings = yaml.safe_load((folder / "settings.yaml").read_text())

    def write(self, name, text):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text(text)

    def replace(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        self.write(name, text.replace(old, new))

    def read(self, stack=None):
        self.write("settings.yaml", yaml.safe_dump(self.settings))
        return Request.read("embedded", stack, self.folder / "settings.yaml")


@pytest.fixture
def repository(tmp_path, monkeypatch):
    shutil.copytree(DATA / "examples" / "sites" / "gitops", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return Repository(tmp_path)


def test_applications_lead_to_the_values_the_queues_and_the_jobs(repository):
    request = repository.read()

    site, values = request.sites["kueue"], request.values["kueue"]
    assert request.settings.component("kueue").version == "v0.19.2"
    assert [place for place, _ in values.files] == ["platform/kueue/values.yaml", "apps/kueue.yaml:1"]
    assert {queue.name: (queue.guarantee, queue.limit) for queue in site.leaves} == {
        "research": (16, None),
        "product": (8, 16),
    }
    assert {job.name: job.controllers for job in site.jobs} == {
        "product.finetune": set(),
        "research.pretrain": {"jobset"},
    }
    assert not request.unresolved()


def test_a_rendered_object_is_named_by_the_files_that_made_it(repository):
    site = repository.read().sites["kueue"]

    assert site.by_name["research"].manifest.place == f"{QUEUES}/base/research.yaml:5"
    assert f"{QUEUES}/production/kustomization.yaml:3" in site.by_name["product"].manifest.place
    assert site.jobs[-1].manifests[0].place == "charts/training/templates/job.yaml, with teams/research/pretrain.yaml"


def test_a_folder_gives_a_base_only_through_its_overlay(repository):
    repository.settings["site"]["queues"] = [QUEUES]

    assert repository.read().sites["kueue"].by_name["product"].limit == 16


def test_a_helm_release_gives_its_version_and_values_and_names_what_only_the_cluster_has(repository):
    repository.write("apps/kueue.yaml", FLUX_RELEASE)

    request = repository.read()

    assert request.settings.component("kueue").version == "v0.18.1"
    assert [dig(values, "controllerManager", "replicas") for _, values in request.values["kueue"].files] == [2, 3]
    assert request.unresolved() == {"apps/kueue.yaml:2": "valuesFrom Secret private is not in the files"}


def test_a_range_of_versions_is_not_shown_until_a_release_is_named(repository):
    repository.replace("apps/kueue.yaml", "0.19.2", "0.19.*")

    assert "its version 0.19.* is not one release" in repository.read().unresolved()["apps/kueue.yaml:1"]
    assert not repository.read("kueue=v0.19.2").unresolved()


def test_flux_and_the_settings_fill_in_variables(repository):
    repository.write("apps/queues.yaml", FLUX_KUSTOMIZATION)
    repository.replace(f"{QUEUES}/base/research.yaml", "nominalQuota: 16", "nominalQuota: $QUOTA")

    assert repository.read().sites["kueue"].by_name["research"].guarantee == 12
    repository.settings["site"]["variables"] = {"QUOTA": 4}
    assert repository.read().sites["kueue"].by_name["research"].guarantee == 4


def test_a_remote_base_is_named_and_the_rest_is_read(repository):
    remote = "https://127.0.0.1:1/platform.git//base?ref=v1"
    repository.replace(f"{QUEUES}/production/kustomization.yaml", "[../base]", f"[../base, '{remote}']")

    request = repository.read()

    assert list(request.unresolved()) == [f"{QUEUES}/production/kustomization.yaml:1: {remote}"]
    assert len(request.sites["kueue"].leaves) == 2


def test_a_missing_value_file_is_named(repository):
    repository.replace("apps/kueue.yaml", "kueue/values.yaml", "kueue/prod.yaml")

    assert "kueue/prod.yaml is not in this repository" in repository.read().unresolved()["apps/kueue.yaml:1"]


@pytest.mark.parametrize(
    ("file", "old", "new", "error"),
    [
        (
            f"{QUEUES}/base/kustomization.yaml",
            "research.yaml",
            "reserch.yaml",
            "base/kustomization.yaml:1: there is no reserch.yaml; did you mean 'research.yaml'",
        ),
        (f"{QUEUES}/production/kustomization.yaml", "Groups/0", "Groups/5", "kustomization.yaml: kustomize cannot"),
        (f"{QUEUES}/base/kustomization.yaml", "shared.yaml", "../production", "kustomize cannot render it.*cycle"),
        (
            "charts/training/templates/job.yaml",
            ".Values.claim",
            ".Values.data.claim",
            "charts/training, with teams/research/pretrain.yaml: Helm cannot render it: .*job.yaml:25",
        ),
        ("apps/kueue.yaml", "chart: kueue", "chart: volcano", "Nothing in it installs the chart"),
        ("apps/workloads.yaml", "teams/product", "charts/training/templates", "job.yaml:4: this is a Helm template"),
    ],
    ids=["resource", "patch", "cycle", "template", "another-chart", "raw-template"],
)
def test_a_repository_that_does_not_render_is_refused_with_the_file(repository, file, old, new, error):
    repository.replace(file, old, new)

    with pytest.raises(BadInput, match=error):
        repository.read()


def test_an_application_that_deploys_itself_is_read_once(repository):
    repository.replace("apps/workloads.yaml", "teams/product", "apps")

    assert len(repository.read().sites["kueue"].leaves) == 2


def test_the_repository_is_left_as_it_was(repository):
    def contents():
        return {file: file.read_bytes() for file in repository.folder.glob("*/**/*") if file.is_file()}

    before = contents()
    repository.read()

    assert contents() == before


def test_an_instance_type_gives_a_node_its_hardware(repository):
    repository.settings["pool"]["nodes"] = ["p5.48xlarge", {"instance_type": "g5.12xlarge", "gpus": 2}]

    large, small = repository.read().settings.pool.nodes

    assert (large.gpus, large.resources["vpc.amazonaws.com/efa"], small.gpus) == (8, "32", 2)
    assert small.labels["node.kubernetes.io/instance-type"] == "g5.12xlarge"


def test_a_mistyped_instance_type_is_refused_with_the_nearest(repository):
    repository.settings["pool"]["nodes"] = ["p5.48xlarg"]

    with pytest.raises(BadInput, match=r"did you mean 'p5\.48xlarge'"):
        repository.read()
