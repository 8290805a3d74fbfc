"""A kind cluster: real kubelets, with fake GPUs from a real device plugin."""
