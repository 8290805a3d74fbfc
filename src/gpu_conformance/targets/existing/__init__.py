"""The user's own cluster. The suite discovers what is installed, and leaves the cluster as it was."""
