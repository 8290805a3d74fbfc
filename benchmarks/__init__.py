"""Benchmarks of the harness. `python -m benchmarks` runs them."""
