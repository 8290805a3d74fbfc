"""Someone else's cluster: found as it is, and left as it was."""
