"""A cache entry counts only once it is complete, and two runs fill it only once."""

import pytest

from gpu_conformance.errors import Unavailable
from gpu_conformance.sources import store

# Fills an entry through a child program, as a download or a compile does. The child ends when `go-on` appears.
FILL = """
import sys
from gpu_conformance import commands
from gpu_conformance.sources import store

script = 'echo $1 > "$0/half"; touch started; until [ -e go-on ]; do sleep 0.05; done; echo $1 > "$0/whole"'
fill = lambda folder: commands.run(["sh", "-c", script, folder, sys.argv[1], sys.argv[2]], seconds=600)
print("entry:", store.entry("shelf", "thing", "key", fill))
"""


@pytest.fixture
def start_filling(user, own_cache):
    # The last argument only makes the child one of `user.processes()`.
    return lambda name: user.spawn("-c", FILL, name, user.state, reports=False)


def contents(folder):
    return {file.name: file.read_text().strip() for file in folder.glob("[!.]*")}


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, Unavailable])
def test_interrupted_fill_leaves_no_entry(own_cache, interruption):
    def half(folder):
        (folder / "half").write_text("1")
        raise interruption

    with pytest.raises(interruption):
        store.entry("shelf", "thing", "key", half)

    folder = store.entry("shelf", "thing", "key", lambda folder: (folder / "whole").write_text("2"))
    assert contents(folder) == {"whole": "2"}


def test_killed_fill_leaves_no_entry_and_no_program_that_could_still_write(user, start_filling, until):
    first = start_filling("first")
    until("the fill has begun", (user.folder / "started").exists)

    first.process.kill()
    until("its child has gone", lambda: not user.processes())

    folder = store.entry("shelf", "thing", "key", lambda folder: (folder / "whole").write_text("second"))
    assert contents(folder) == {"whole": "second"}


def test_second_run_waits_for_the_first_and_uses_its_entry(user, start_filling, until):
    first = start_filling("first")
    until("the fill has begun", (user.folder / "started").exists)
    second = start_filling("second")
    second.wait_for("waiting until thing is in the cache")

    user.write("go-on", "")

    outputs = [run.finish().output for run in (first, second)]
    folder = store.entry("shelf", "thing", "key", lambda _: pytest.fail("it was filled again"))
    assert all(f"entry: {folder}" in output for output in outputs)
    assert contents(folder) == {"half": "first", "whole": "first"}


def test_unusable_cache_names_the_variable_that_moves_it(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GPU_CONFORMANCE_CACHE", str(tmp_path / "file"))

    with pytest.raises(Unavailable, match="set GPU_CONFORMANCE_CACHE"):
        store.entry("shelf", "thing", "key", lambda _: None)
