"""Each component has a folder here, which is imported only through its entry point."""
