"""Which losses of a queue the edited numbers explain."""

import shutil
from types import SimpleNamespace

import pytest

from gpu_conformance.deployment.plan import Request
from gpu_conformance.layout import DATA
from gpu_conformance.model.results import QueueResult
from gpu_conformance.qualify.consequences import consequences


def side(folder, got, old="", new=""):
    shutil.copytree(DATA / "examples" / "sites" / "kueue", folder)
    (folder / "queues.yaml").write_text((folder / "queues.yaml").read_text().replace(old, new, 1))
    result = QueueResult("research", "", 10, 16, "by borrowing", got, "nvidia.com/gpu")
    case = SimpleNamespace(name="SITE-008", component="kueue", configuration="own", queues=[result])
    return Request.read("embedded", None, folder / "settings.yaml"), SimpleNamespace(cases=[case])


@pytest.mark.parametrize(
    ("old", "new", "got", "verdicts"),
    [
        pytest.param("", "", 16, [], id="no-change"),
        pytest.param("", "", 15, [True], id="no-edit"),
        pytest.param("Quota: 10", "Quota: 8", 14, [False], id="a-smaller-quota"),
        pytest.param("Quota: 10", "Quota: 8", 8, [True], id="more-than-the-edit"),
        pytest.param("Quota: 10", "Quota: 12", 14, [True], id="a-larger-quota"),
        pytest.param("Quota: 10", "Quota: 12", 18, [False], id="a-gain"),
        pytest.param("cohortName: company", "cohortName: compnay", 10, [True], id="a-mistyped-cohort"),
    ],
)
def test_a_loss_is_explained_only_by_as_large_an_edit(tmp_path, old, new, got, verdicts):
    found = consequences(*side(tmp_path / "before", 16), *side(tmp_path / "after", got, old, new))

    assert [change.is_unexplained_loss for change in found] == verdicts
