"""The clusters that checks run on. Each target provides a kubeconfig, and declares its abilities."""
