"""Karpenter, with the KWOK provider that its project uses for tests."""
