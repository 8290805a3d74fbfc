"""The page in a real browser. A second page frames it and works its filters, so its own policy stays in force."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from gpu_conformance.report import files

BROWSER = shutil.which("chromium") or shutil.which("google-chrome")
FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"),
    *("--disable-component-update", "--disable-sync", "--allow-file-access-from-files", "--dump-dom"),
]
DRIVER = """<!doctype html><iframe src="index.html" width="1200"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, seen = {};
  const visible = (selector) => [...page.querySelectorAll(selector)]
    .filter((element) => element.checkVisibility()).map((element) => element.firstChild.textContent.trim());
  const filters = [["text", ""], ["text", "GPU-1"], ["result", "failed"], ["component", "kueue"],
                   ["level", "SHOULD"], ["subject", "devices"]];
  for (const [id, value] of filters) {
    const control = page.getElementById(id);
    control.value = value;
    control.dispatchEvent(new Event("input", {bubbles: true}));
    seen[value] = [visible("tbody th"), visible("article h3")];
    control.value = "";
  }
  seen.styled = frames[0].getComputedStyle(page.querySelector(".cards")).display;
  document.querySelector("pre").textContent = JSON.stringify(seen);
};
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="needs chromium or google-chrome on PATH")
def test_filters_narrow_the_matrix_and_the_failures(sample, tmp_path):
    files.write(sample, tmp_path)
    driver = tmp_path / "driver.html"
    driver.write_text(DRIVER)
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    command = [BROWSER, *FLAGS, *as_root, f"--user-data-dir={tmp_path / 'profile'}", driver.as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    assert json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1])) == {
        "": [
            ["ALLOC-001", "DEV-001", "GANG-002", "QUOTA-001", "QUOTA-002"],
            ["QUOTA-002-kueue", "GANG-002-kai", "QUOTA-001-kueue"],
        ],
        "GPU-1": [["GANG-002"], ["GANG-002-kai"]],
        "failed": [["GANG-002", "QUOTA-002"], ["QUOTA-002-kueue", "GANG-002-kai"]],
        "kueue": [["ALLOC-001", "QUOTA-001", "QUOTA-002"], ["QUOTA-002-kueue", "QUOTA-001-kueue"]],
        "SHOULD": [["QUOTA-002"], ["QUOTA-002-kueue"]],
        "devices": [["DEV-001"], []],
        "styled": "grid",
    }
