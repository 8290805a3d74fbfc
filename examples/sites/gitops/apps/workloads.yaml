apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: product, namespace: argocd}
spec:
  project: product
  destination: {server: https://kubernetes.default.svc, namespace: product}
  source: {repoURL: https://git.example.com/platform.git, path: teams/product}
