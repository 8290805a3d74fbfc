"""A script: `TASK SOURCE [TINY]` does one task of the row `growth`, and prints what it cost as its last line.

It first does the task on the tiny input, so that imports and other start-up costs do not hide the growth.
"""

import json
import re
import sys
import tempfile
import time
from pathlib import Path

import kubernetes.config  # noqa: F401 (`capture` has no tiny input, and imports this only when it connects)

from gpu_conformance.adapter.registry import adapters
from gpu_conformance.cli import capture  # noqa: F401
from gpu_conformance.cli.main import main
from gpu_conformance.report import ctrf, page


def perform(task: str, source: Path, output: Path) -> None:
    if task == "page":
        output.write_text(page.for_run(ctrf.read(source / "old" / "report.json"), source / "old"))
        return
    arguments = {
        "capture": [f"--kubeconfig={source}", f"--to={output}"],
        "compare": [f"{source}/old", f"{source}/new", f"--markdown={output}.md", f"--html={output}.html"],
        "merge": [f"{source}/shards", f"--report-dir={output}"],
    }
    if code := main([task, *arguments[task]]):
        sys.exit(code)


def megabytes(field: str) -> float:
    """`getrusage` would count the memory of the parent process too."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) * 1024 / 1e6


if __name__ == "__main__":
    task, source, *tiny = sys.argv[1:]
    adapters()
    with tempfile.TemporaryDirectory() as folder:
        if tiny:
            perform(task, Path(tiny[0]), Path(folder, "tiny"))
        start, memory = time.process_time(), megabytes("VmRSS")
        perform(task, Path(source), Path(folder, "output"))
        print(json.dumps([time.process_time() - start, megabytes("VmHWM") - memory]))
