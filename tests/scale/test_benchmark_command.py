import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def benchmark(*args):
    return subprocess.run([sys.executable, "-m", "benchmarks", *args], cwd=CHECKOUT, capture_output=True, text=True)


def test_unknown_row_is_refused():
    done = benchmark("speed")

    assert done.returncode == 2
    assert "there is no row 'speed'; choose from gate" in done.stderr


def test_row_that_cannot_be_measured_fails_and_shows_no_figure(tmp_path):
    done = benchmark("waits", "--settings", tmp_path / "missing.yaml")

    assert done.returncode == 1
    assert "missing.yaml" in done.stderr
    assert done.stdout.split()[-8:] == ["waits", "not", "measured", "-", "-", "-", "-", "FAILED"]
