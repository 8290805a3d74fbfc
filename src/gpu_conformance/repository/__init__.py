"""Reads what a team keeps in Git: manifests, kustomizations, Helm charts, and the objects of Argo CD and Flux."""
