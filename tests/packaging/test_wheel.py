import subprocess
import sys
import zipfile

from gpu_conformance.layout import DATA


def test_a_wheel_runs_the_suite_from_any_folder(user, tmp_path):
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", tmp_path, DATA], check=True)
    (wheel,) = tmp_path.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")

    outcome = user.run("--stack", "kubernetes", "-k", "ALLOC-001", env={"PYTHONPATH": tmp_path / "site"})

    assert outcome.statuses == {"ALLOC-001-kubernetes": "passed"}
    assert f"rootdir: {tmp_path / 'site' / 'gpu_conformance' / '_data'}" in outcome.output
