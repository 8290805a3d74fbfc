"""A bare `pytest` runs the conformance suite. The harness's own tests run only when named: `pytest tests`."""

pytest_plugins = ["gpu_conformance.plugin"]

# `testpaths` is not enough: pytest looks for pytest.ini beside the value of `--settings FILE`, and then misses ours.
collect_ignore = ["tests", "benchmarks", "proof", "src", "reports"]
