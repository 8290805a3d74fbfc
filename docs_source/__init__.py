"""Writes the pages of docs/ that come from the code and from real runs. It is not part of the package."""
