"""From options to a cluster with the stack in it."""
