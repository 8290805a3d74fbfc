import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_conformance.sources import processor

CHECKOUT = Path(__file__).parents[2]
FAKE_PRODUCT = """
import json, os, signal, sys, time
from pathlib import Path

def record(line):
    with (Path(__file__).parent / "calls").open("a") as calls:
        print(line, file=calls)

command, has_fault = sys.argv[1], os.environ["FAULT"]
if command == "pull":
    sys.exit()
report = Path(next(word for word in sys.argv if word.startswith("--report-dir=")).partition("=")[2])
record(f"{command} {report.name} {os.environ.get('PREFIXED', '')}")
print(*sys.argv)
if command == "qualify" and has_fault:
    os.kill(os.getppid(), signal.SIGTERM)
    time.sleep(600)
if report.name == "first-result":
    assert not any(map(os.path.exists, (os.environ["GPU_CONFORMANCE_CACHE"], os.environ["GOMODCACHE"])))
    if has_fault:
        sys.exit(print("GPU conformance: PASSED"))
    try:
        print("[gw0] [  1%] PASSED suites/test_a.py::test_a[A-1-kueue]", flush=True)
        time.sleep(600)
    except KeyboardInterrupt:
        sys.exit(record("cleaned up"))
ids = ["A-1"] if command == "merge" and has_fault else ["A-1", "A-2"]
tests = [{"status": "passed", "extra": {"id": id, "component": "kueue", "level": "MUST"}} for id in ids]
run = {"format": 1, "target": "embedded", "gpus": "fake", "components": {}}
report.mkdir()
(report / "report.json").write_text(json.dumps({"results": {"extra": run, "tests": tests}}))
"""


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


@pytest.fixture
def product(tmp_path):
    """Runs rows against a fake product, and a fake kind that works only under the prefix. Gives the calls of both."""
    (tmp_path / "product.py").write_text(FAKE_PRODUCT)
    for name, answer in (("kind", "kind v0.31.0"), ("docker", '[{"Id": "1", "Architecture": "$MACHINE"}]')):
        answer = answer.replace("$MACHINE", processor.of_host())
        script = f"""echo "{name} $1 $PREFIXED" >> {tmp_path}/calls\n[ {name}$1 != dockerversion ] && echo '{answer}'"""
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)

    def run(*rows, fault=""):
        env = os.environ | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}", "FAULT": fault}
        start = (
            f"import sys, benchmarks.ratios as r; r.COMMAND[1:] = ['{tmp_path}/product.py'];"
            "from benchmarks.__main__ import main; sys.exit(main())"
        )
        options = ["--kind-command=env PREFIXED=prefixed", f"--report-dir={tmp_path}/kept"]
        command = [sys.executable, "-c", start, *rows, *options]
        done = subprocess.run(command, cwd=CHECKOUT, env=env, capture_output=True, text=True)
        return done, [line.strip() for line in (tmp_path / "calls").read_text().splitlines()]

    return run


def results(done):
    """The last word of each row of the table."""
    rows = [line.split() for line in done.stdout.partition("Target\n")[2].splitlines()]
    return {words[0]: words[-1] for words in rows if len(words) > 1}


def test_rows_share_the_unit_and_the_whole_run_and_only_docker_gets_the_prefix(product, tmp_path):
    done, calls = product("kind-gate", "catalogue", "shards", "first-result", "reuse")

    assert list(results(done)) == ["kind-gate", "catalogue", "shards", "first-result", "reuse"], done.stderr
    assert set(results(done).values()) <= {"met", "MISSED"}, done.stderr
    assert [call for call in calls if call.startswith("kind create")] == ["kind create prefixed"] * 3
    assert [call for call in calls if call.startswith(("run", "merge", "qualify", "cleaned"))] == [
        "run kind-gate prefixed",
        "run catalogue",
        *(f"run shard-{number}" for number in range(1, 5)),
        "merge merged",
        "run first-result",
        "cleaned up",
        "qualify qualify",
        "qualify reuse",
    ]
    assert (tmp_path / "kept" / "shard-4" / "report.json").exists()
    assert f"--baseline-report={tmp_path}/kept/qualify" in (tmp_path / "kept" / "reuse.log").read_text()


def test_rows_without_evidence_fail_and_an_interrupt_keeps_the_table(product):
    done, _ = product("catalogue", "shards", "first-result", "reuse", "gate", fault="yes")

    _, *others = results(done).items()
    assert done.returncode == 130
    assert results(done)["catalogue"] in ("met", "MISSED")
    assert others == [("shards", "FAILED"), ("first-result", "FAILED"), ("reuse", "FAILED")]
    assert "the merged shards and of the whole run differ in A-2-kueue" in done.stderr
    assert "no case passed or failed" in done.stderr
    assert "interrupted" in done.stdout
