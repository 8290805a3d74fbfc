"""The `gpu-conformance` command and its subcommands."""
