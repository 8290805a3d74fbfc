"""What the user supplies comes first, and a version that they name is never replaced."""

import gzip
import tarfile

import pytest

from gpu_conformance.components.gpu_operator.adapter import GpuOperator
from gpu_conformance.components.kueue.adapter import Kueue
from gpu_conformance.errors import BadInput, Unavailable
from gpu_conformance.settings import Settings
from gpu_conformance.sources import processor
from gpu_conformance.sources.resolve import resolve
from gpu_conformance.targets.embedded.rootfs import root_of

pytestmark = pytest.mark.usefixtures("own_cache")
DEFAULT = Kueue.versions[0]
POD = """\
{{- $image := .Values.operator | default ((.Values.controllerManager).manager).image }}
{{- $repository := list $image.repository $image.image | compact | join "/" }}
kind: Pod
spec: {containers: [{image: "{{ $repository }}:{{ $image.tag | default $image.version }}"}]}
"""


@pytest.fixture
def chart(tmp_path):
    folder = tmp_path / "chart"
    folder.mkdir()
    (folder / "Chart.yaml").write_text("apiVersion: v2\nname: kueue\nversion: 1.0.0\n")
    (folder / "templates").mkdir()
    (folder / "templates" / "pod.yaml").write_text(POD)
    return folder


@pytest.fixture
def programs(tmp_path):
    folder = tmp_path / "programs-v1.0.0"
    folder.mkdir()
    (folder / "kueue").write_text("from a folder")
    return folder


@pytest.fixture
def kueue(base_settings):
    def release(named=None, mirror=base_settings["mirror"], **given):
        given = {key: value if isinstance(value, dict) else str(value) for key, value in given.items()}
        return resolve(Kueue(), named, Settings(mirror=mirror, components={"kueue": given}))

    return release


def program_in(release):
    return (root_of(release.images[0]) / "manager").read_text()


def test_programs_take_the_place_of_the_official_image(kueue, chart, programs):
    release = kueue(chart=chart, programs=programs, version="1.0.0")

    assert (release.source, release.version, release.chart) == ("supplied", "v1.0.0", chart)
    assert release.has_image("registry.k8s.io/kueue/kueue:v1.0.0")
    assert program_in(release) == "from a folder"


def test_build_with_no_version_is_not_reported_as_a_release(kueue, chart, programs):
    assert kueue(chart=chart, programs=programs).version == "dev"


def test_rebuilt_program_is_noticed(kueue, chart, programs):
    before = kueue(chart=chart, programs=programs).digest
    (programs / "kueue").write_text("built again")

    release = kueue(chart=chart, programs=programs)

    assert program_in(release) == "built again"
    assert release.digest != before


@pytest.mark.parametrize("form", ["tarball", "gzip", "oci"])
def test_image_archive(kueue, chart, registry, tmp_path, form):
    source, archive = registry.push_image("rc:1", {"manager": b"old"}, {"manager": b"saved"}), tmp_path / "image.tar"
    platform = f"--platform=linux/{processor.of_host()}"
    if form == "oci":
        registry.crane("pull", platform, "--format=oci", source, tmp_path / "layout")
        with tarfile.open(archive, "w") as tar:
            tar.add(tmp_path / "layout", ".")
    else:
        registry.crane("pull", platform, source, archive)
    if form == "gzip":
        archive.write_bytes(gzip.compress(archive.read_bytes()))

    assert program_in(kueue(chart=chart, images={"kueue": str(archive)})) == "saved"


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_cut_archive_is_refused(kueue, chart, registry, tmp_path, pack):
    archive = tmp_path / "image.tar"
    registry.crane("pull", registry.push_image("rc:1", {"manager": b"1"}) + f"-{processor.of_host()}", archive)
    whole = pack(archive.read_bytes())
    archive.write_bytes(whole[: len(whole) // 2])

    with pytest.raises(BadInput, match="is not a whole image archive"):
        kueue(chart=chart, images={"kueue": str(archive)})


def test_archive_for_another_processor_is_refused(kueue, chart, registry, tmp_path):
    source = registry.push_image("rc:1", {"manager": b"1"}) + f"-{processor.of_host()}"
    registry.crane("mutate", source, "--set-platform=linux/s390x", "--output", tmp_path / "image.tar")

    with pytest.raises(BadInput, match="holds an image for s390x"):
        kueue(chart=chart, images={"kueue": str(tmp_path / "image.tar")})


def test_references_follow_a_new_push_and_outlast_the_registry(kueue, chart, registry):
    def push(content):
        (chart / "values.yaml").write_text(f"note: {content}\n")
        registry.push_chart(chart, "rc", "1.0.0-rc.1")
        registry.push_image("rc/image:1", {"manager": content.encode()})

    def seen():
        images = {"kueue": f"{registry.address}/rc/image:1"}
        release = kueue(chart=f"oci://{registry.address}/rc/kueue:1.0.0-rc.1", images=images)
        with tarfile.open(release.chart) as tar:
            return program_in(release), tar.extractfile("kueue/values.yaml").read().decode()

    push("first")
    assert seen() == ("first", "note: first\n")
    push("second")
    assert seen() == ("second", "note: second\n")
    registry.stop()
    assert seen() == ("second", "note: second\n")


def test_supplied_chart_runs_the_official_image(kueue, chart, registry):
    registry.push_image(f"kueue/kueue:{DEFAULT}", {"manager": b"official"})

    release = kueue(chart=chart, mirror=registry.address)

    assert (release.source, release.version, release.chart) == ("supplied", DEFAULT, chart)
    assert program_in(release) == "official"


def test_errors_in_a_supplied_build_are_named(kueue, chart, programs, tmp_path):
    mistakes = {
        "neither an archive nor a folder with a Chart.yaml": {"chart": programs},
        "absent is not a folder": {"chart": chart, "programs": tmp_path / "absent"},
        "lacks kueue": {"chart": chart, "programs": chart},
        "unknown image 'keue'; did you mean 'kueue'": {"chart": chart, "images": {"keue": "a.tar"}},
        "absent.tar does not exist": {"chart": chart, "images": {"kueue": str(tmp_path / "absent.tar")}},
    }
    for cause, given in mistakes.items():
        with pytest.raises(BadInput, match=cause):
            kueue(**given)


@pytest.mark.parametrize(
    ("head", "built_for"),
    [(b"\x7fELF" + bytes(14) + b"\xb7\x00", "arm64"), (b"\xcf\xfa\xed\xfe", "macOS"), (b"MZ\x90\x00", "Windows")],
)
def test_a_program_for_another_processor_or_system_is_refused(chart, programs, head, built_for):
    (programs / "kueue").write_bytes(head + bytes(100))
    settings = Settings(components={"kueue": {"chart": str(chart), "programs": str(programs)}})

    with pytest.raises(BadInput, match=f"a program for {built_for}.*GOOS=linux GOARCH=amd64"):
        resolve(Kueue(), None, settings, "amd64")


def test_gpu_operator_needs_the_files_of_its_hooks_from_v26_7(chart, programs):
    for name in ("gpu-operator", "assets", "manifests"):
        (programs / name).touch()
    settings = Settings(components={"gpu-operator": {"chart": str(chart), "programs": str(programs)}})

    assert resolve(GpuOperator(), "v26.3.2", settings).source == "supplied"
    with pytest.raises(BadInput, match=r"lacks .*cleanup-gpuclusters, nvidia\.com_gpuclusters\.yaml"):
        resolve(GpuOperator(), "v26.7.0", settings)


def test_version_in_a_path_selects_the_build(kueue, chart, programs):
    pattern = programs.with_name("programs-{version}")

    assert program_in(kueue("v1.0.0", chart=chart, programs=pattern)) == "from a folder"
    with pytest.raises(Unavailable, match=r"kueue v0\.17\.99 could not be downloaded or built"):
        kueue("v0.17.99", chart=chart, programs=pattern)


def test_build_of_another_version_is_not_used(kueue, chart, programs):
    with pytest.raises(
        Unavailable, match=r"kueue v0\.17\.99 could not be downloaded or built.*did you mean 'v0\.17\.\d'"
    ):
        kueue("v0.17.99", chart=chart, programs=programs, version="v1.0.0")


def test_named_version_is_not_replaced_by_the_one_that_compiles(base_settings):
    with pytest.raises(
        Unavailable, match=r"gpu-operator v26\.3\.2 could not be downloaded or built.*only v25\.3\.2 installs"
    ):
        resolve(GpuOperator(), "v26.3.2", Settings(**base_settings))
