"""Checks that a Kubernetes GPU stack hands out GPUs correctly."""
