"""Kubeflow's training operator."""
