"""NVIDIA's real device plugin, GPU feature discovery and config-manager, under gpu-operator."""
