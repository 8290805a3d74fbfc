"""The way that users get a component: its chart and images from a registry. Here the mirror is on loopback."""

import pytest

from gpu_conformance.components.kueue.adapter import Kueue
from gpu_conformance.sources import processor
from gpu_conformance.sources.registry import mirrored, mirrored_chart, pull_image
from gpu_conformance.targets.embedded.rootfs import root_of

VERSION = Kueue.versions[0]


def test_kueue_runs_from_a_registry_and_then_without_it(user, kueue_build, registry, own_cache):
    base = {"run": None, "var": None, "var/run": "/run", "manager": b"replaced by the next layer", "old": b""}
    top = {"manager": kueue_build / "programs" / "kueue", ".wh.old": b""}
    registry.push_image(f"kueue/kueue:{VERSION}", base, top)
    registry.push_chart(kueue_build / "chart", "kueue/charts", VERSION.removeprefix("v"))
    args, settings = ["--stack", "kueue", "-k", "READY-001 or ALLOC-001-kueue"], {"mirror": registry.address}

    first = user.run(*args, settings=settings)
    registry.stop()
    cached = sorted(own_cache.glob("*/*"))
    second = user.run(*args, settings=settings)

    for outcome in (first, second):
        assert outcome.statuses == {"READY-001-kueue": "passed", "ALLOC-001-kueue": "passed"}
        assert (outcome.components["kueue"]["source"], outcome.components["kueue"]["version"]) == ("official", VERSION)
    assert first.components["kueue"]["digest"] == second.components["kueue"]["digest"]
    assert f"downloading {registry.address}/kueue/kueue:{VERSION}" in first.output
    assert "downloading" not in second.output
    assert sorted(own_cache.glob("*/*")) == cached
    assert not (own_cache / "modules").exists()


def test_layers_are_applied_as_a_container_runtime_does(registry, own_cache):
    base = {
        **{"run": None, "var/run": "/run", "usr/bin/tool": b"1", "bin": "usr/bin", "usr/bin/alias": "/usr/bin/tool"},
        **{"etc/kept": b"1", "etc/gone": b"1", "etc/changed": b"1", "tree/deep/file": b"1", "opaque/old": b"1"},
    }
    top = {"etc/.wh.gone": b"", "etc/changed": b"2", ".wh.tree": b"", "opaque/.wh..wh..opq": b"", "opaque/new": b"2"}
    top |= {"var/run/through-a-link": b"2"}

    root = root_of(
        pull_image(registry.push_image("layered:1", base, top), "example.test/layered:1", processor.of_host())
    )

    paths = {str(path.relative_to(root)): path for path in root.rglob("*")}
    links = {name: str(path.readlink()) for name, path in paths.items() if path.is_symlink()}
    files = {name: path.read_text() for name, path in paths.items() if name not in links and path.is_file()}
    assert links == {"var/run": "/run", "bin": "usr/bin", "usr/bin/alias": "/usr/bin/tool"}
    new = {"etc/changed": "2", "opaque/new": "2", "run/through-a-link": "2"}
    assert files == {"usr/bin/tool": "1", "etc/kept": "1", **new}


def test_image_cannot_write_through_a_link_to_the_host(registry, own_cache, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    source = registry.push_image("linked:1", {"out": str(outside), "out/file": b"1", "../above": b"1"})

    root = root_of(pull_image(source, "example.test/linked:1", processor.of_host()))

    assert (root / "above").exists()
    assert (root / outside.relative_to("/") / "file").exists()
    assert not list(outside.iterdir())


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ("registry.k8s.io/kueue/kueue:v1", "mirror.test/cache/kueue/kueue:v1"),
        ("kindest/node:v1", "mirror.test/cache/kindest/node:v1"),
        ("python:3.11-slim", "mirror.test/cache/library/python:3.11-slim"),
        ("oci://registry.k8s.io/kueue/charts/kueue", "oci://mirror.test/cache/kueue/charts/kueue"),
        ("https://helm.ngc.nvidia.com/nvidia/gpu-operator", "oci://mirror.test/cache/charts/gpu-operator"),
    ],
)
def test_place_on_the_mirror(reference, expected):
    redirect = mirrored_chart if "://" in reference else mirrored

    assert redirect(reference, "mirror.test/cache/") == expected
    assert redirect(reference, None) == reference


def test_pull_lists_the_images_of_the_named_version(user, kueue_build):
    outcome = user.command("pull", "--list", "--target", "embedded", "--stack", f"kueue={VERSION}")

    assert (outcome.code, outcome.output) == (0, f"registry.k8s.io/kueue/kueue:{VERSION}\n")


def test_pull_lists_what_the_nodes_of_an_existing_cluster_pull(user):
    outcome = user.command("pull", "--target", "existing", settings={"images": {"test": "registry.test/shell:1"}})

    named, default = outcome.output.splitlines()
    assert (outcome.code, named) == (0, "registry.test/shell:1")
    assert default.startswith("127.0.0.1:1/nvidia/")
