"""Decides whether it is safe to move from one stack to another."""
