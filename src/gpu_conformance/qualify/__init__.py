"""Whether to move from one stack to another."""
