"""NVIDIA's DRA driver for GPUs."""
