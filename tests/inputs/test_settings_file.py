"""Whatever is wrong with a settings file is one line that names the file, the line and the cause."""

import codecs

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gpu_conformance.errors import BadInput
from gpu_conformance.settings import Settings
from gpu_conformance.settings_file import MAX_BYTES, read_settings

COMPONENTS = ["kueue", "kai"]
SAMPLE = """\
# Größe
time_scale: 2
pool:
  nodes:
    - gpus: 4
      profile: b200
components:
  kueue:
    version: 0.17.0
    values: {note: "Größe", dropped: null}
"""


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("settings") / "s.yaml"

    def read(content):
        file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_settings(file, COMPONENTS)

    read.file = file
    return read


@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(SAMPLE.encode(), id="plain"),
        pytest.param(SAMPLE.replace("\n", "\r\n").encode(), id="crlf"),
        pytest.param(codecs.BOM_UTF8 + SAMPLE.encode(), id="bom"),
        pytest.param(SAMPLE.replace("\n", "\r\n").encode("utf-16"), id="utf-16"),
        pytest.param(SAMPLE.encode("utf-16-be"), id="utf-16-without-bom"),
        pytest.param(f"---\n{SAMPLE}...\n".encode(), id="document-marks"),
    ],
)
def test_file_is_read_however_it_was_saved(read, saved):
    found = read(saved)

    assert found.time_scale == 2
    assert [(node.gpus, node.profile) for node in found.pool.nodes] == [(4, "b200")]
    assert found.component("kueue").values == {"note": "Größe", "dropped": None}


@pytest.mark.parametrize("text", ["", "# nothing\n", "pool:\n  # nodes: []\ncomponents:\n  kai:\n"])
def test_empty_file_or_section_means_the_defaults(read, text):
    assert read(text) == Settings()


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("time_scale: 1\nmiror: a.test\n", 2, "unknown key 'miror'; did you mean 'mirror'?"),
        ("time_scale: 1\r\n\r\nmiror: a.test\r\n", 3, "did you mean 'mirror'?"),
        ("pool:\n  nodes:\n  - gpus: 1\n  - gpu: 2\n", 4, "unknown key 'pool.nodes.1.gpu'; did you mean 'gpus'?"),
        ("components:\n  kai:\n    value: {}\n", 3, "did you mean 'values'?"),
        ("components:\n  kai: {}\n  keue: {version: 1.2.3}\n", 3, "unknown component 'keue'; did you mean 'kueue'?"),
        ("pool:\n  nodes:\n  - profile: h200x\n", 3, "unknown value 'h200x'; did you mean"),
        ("components:\n  kai:\n    version: 0.16\n", 3, "0.16 is not a version; write it like v1.2.3"),
        ("components:\n  kai:\n    version: latest\n", 3, "'latest' is not a version"),
        ("\nmirror: my registry\n", 2, "'my registry' is not the name of a registry"),
        ("pool:\n  nodes:\n  - gpus: 65\n", 3, "less than or equal to 64"),
        ("pool:\n  nodes:\n  - gpus: yes\n", 3, "expected a whole number without quotes, not True"),
        ("pool:\n  nodes: []\n", 2, "at least 1 item"),
        ("time_scale: 0\n", 1, "greater than 0"),
        ("time_scale: .nan\n", 1, "time_scale"),
        ("components: [kai]\n", 1, "components: expected keys with values"),
        ("- kai\n", 1, "the settings: expected keys with values"),
        ("mirror: a.test\npool: {}\nmirror: b.test\n", 3, "the key 'mirror' is given twice"),
        ("pool:\n\tnodes: []\n", 2, "indent with spaces, not tabs"),
        ("time_scale:\xa01\npool: {}\n", 2, "has a no-break space"),
        ("pool: {}\nmirror: 'a.test\n", 3, "broken YAML"),
        ("pool: {}\n---\npool: {}\n", 2, "broken YAML"),
        ("mirror: !!python/object/apply:os.getcwd []\n", 1, "broken YAML"),
    ],
)
def test_mistake_is_named_with_its_line(read, text, line, cause):
    with pytest.raises(BadInput) as caught:
        read(text)

    assert str(caught.value).startswith(f"{read.file}:{line}: ")
    assert cause in str(caught.value)
    assert "\n" not in str(caught.value)


def nested_aliases():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 60))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("#" * (MAX_BYTES + 1), "at most 1 MiB", id="large"),
        pytest.param("[" * 5000, "at most 40 levels", id="deep"),
        pytest.param(nested_aliases(), "100000 values", id="aliases"),
        pytest.param("a: &a [*a]", "100000 values", id="alias-of-itself"),
        pytest.param(SAMPLE.encode("cp1252"), "not UTF-8 or UTF-16", id="cp1252"),
        pytest.param("mirror: 2026-13-45", "broken YAML", id="date"),
    ],
)
def test_file_beyond_the_limits_is_refused(read, content, cause):
    with pytest.raises(BadInput, match=cause):
        read(content)


def test_missing_file_and_folder_are_named(tmp_path):
    with pytest.raises(BadInput, match=r"absent\.yaml: No such file"):
        read_settings(tmp_path / "absent.yaml", COMPONENTS)
    with pytest.raises(BadInput, match="Is a directory"):
        read_settings(tmp_path, COMPONENTS)


def test_paths_start_at_the_file_and_references_stay(read):
    found = read(
        "components:\n"
        "  kueue: {chart: chart, programs: ~no-such-user/bin, images: {a: out/a.tar, b: registry.test/b:1}}\n"
        "  kai: {chart: 'oci://registry.test/kai'}\n"
    )

    kueue, folder = found.component("kueue"), read.file.parent
    assert (kueue.chart, kueue.programs) == (f"{folder}/chart", f"{folder}/~no-such-user/bin")
    assert kueue.images == {"a": f"{folder}/out/a.tar", "b": "registry.test/b:1"}
    assert found.component("kai").chart == "oci://registry.test/kai"


def test_pull_secret_starts_at_the_file_and_leaves_the_images_unnamed(read):
    images = read("images: {pull_secret_file: auth.json}").images

    assert images.pull_secret_file == read.file.parent / "auth.json"
    assert "test" not in images.model_fields_set


def test_mirror_may_be_written_as_an_address(read):
    assert read("mirror: https://registry.test/cache").mirror == "registry.test/cache"


KEYS = st.sampled_from(
    [*Settings.model_fields, *COMPONENTS, "nodes", "gpus", "profile", "taints", "images", "chart", "version", "x\ny", 1]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(content=st.dictionaries(KEYS, VALUES, max_size=2).map(lambda data: yaml.safe_dump(data)) | st.binary())
def test_any_file_gives_settings_or_one_line(read, content):
    try:
        assert isinstance(read(content), Settings)
    except BadInput as error:
        assert str(error).startswith(str(read.file))
        assert "\n" not in str(error)
