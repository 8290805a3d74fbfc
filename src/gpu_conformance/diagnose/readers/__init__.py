"""Turns files, as people save and paste them, into a snapshot."""
