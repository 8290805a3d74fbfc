import json


def test_a_version_against_itself_is_go_after_a_real_upgrade_and_rollback(user, kueue_build):
    folder = user.folder / "qualified"

    outcome = user.command(
        "qualify", "--baseline=kueue", "--candidate=kueue", "--report-dir", folder, "-k", "READY-003"
    )

    assert outcome.code == 0
    assert "UPGRADE-001-kueue: passed\nUPGRADE-002-kueue: passed" in outcome.output
    assert "\ngo:" in outcome.output
    assert not any(json.loads((folder / "comparison.json").read_text()).values())
    assert (folder / "index.html").exists()
