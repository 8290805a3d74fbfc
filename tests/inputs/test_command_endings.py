"""A command ends with a verdict only if it has one."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from gpu_conformance.cli.main import main
from gpu_conformance.diagnose import Snapshot, saved

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize(
    "command",
    [
        ["list"],
        ["compare", RELEASED / "a3f0203", RELEASED / "a3f0203"],
        ["judge", RELEASED / "09f3cf8" / "history.jsonl"],
        ["diagnose", RELEASED / "a3f0203" / "snapshot.json"],
    ],
    ids=lambda command: command[0],
)
def test_a_closed_pipe_ends_it_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)

    done = subprocess.run([sys.executable, "-m", "gpu_conformance", *command], stdout=writer, stderr=subprocess.PIPE)

    os.close(writer)
    assert done.returncode == 141
    assert b"Error" not in done.stderr


@pytest.mark.parametrize("form", ["as saved", "cut short", "sorted"])
def test_a_snapshot_of_a_newer_format_is_refused(tmp_path, capsys, form):
    text = saved.dumps(Snapshot(seen_before=["error: it failed " * 50])).replace('"format": 1', '"format": 2')
    forms = {
        "as saved": text,
        "cut short": text[:-20],
        "sorted": json.dumps(json.loads(text), indent=1, sort_keys=True),
    }
    (tmp_path / "snapshot.json").write_text(forms[form])

    assert main(["diagnose", str(tmp_path / "snapshot.json")]) == 2
    assert "has format 2, and this release reads format 1" in capsys.readouterr().err


def test_diagnose_does_not_expand_aliases_of_a_long_text(tmp_path, capsys):
    labels = "".join(f"    k{number}: *long\n" for number in range(20_000))
    text = f"apiVersion: v1\nkind: Node\nmetadata:\n  name: &long {'x' * 200_000}\n  labels:\n{labels}"
    (tmp_path / "node.yaml").write_text(text)

    assert main(["diagnose", str(tmp_path / "node.yaml"), f"--save={tmp_path / 'saved.json'}"]) == 2
    assert "aliases that expand past the limit of 16 MiB" in capsys.readouterr().err
