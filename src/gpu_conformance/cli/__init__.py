"""The `gpu-conformance` command: one module for each subcommand."""
