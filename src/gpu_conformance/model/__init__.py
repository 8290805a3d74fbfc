"""Plain values that every other layer uses. Nothing here reads a cluster."""
