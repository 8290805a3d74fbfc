"""When a known defect must show, and when its case may pass."""

import pytest


@pytest.mark.by_hand
@pytest.mark.parametrize(("nodes", "status"), [(3, "failed"), (4, "passed")])
def test_a_defect_of_full_clusters_is_expected_only_where_the_case_has_every_gpu(embedded_only, user, nodes, status):
    outcome = user.run(
        "--stack", "volcano=v1.14.1", "-k", "RECLAIM-005-volcano", settings={"pool": {"nodes": [{}] * nodes}}
    )

    assert (outcome.code, outcome.statuses) == (0, {"RECLAIM-005-volcano": status})
