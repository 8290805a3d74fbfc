"""Kubeflow's MPI operator."""
