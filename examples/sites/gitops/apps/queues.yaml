apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: queues, namespace: argocd}
spec:
  project: platform
  destination: {server: https://kubernetes.default.svc}
  source: {repoURL: https://git.example.com/platform.git, path: platform/queues/production}
