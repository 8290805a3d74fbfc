"""Renders the results of a run, and compares runs."""
