apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: kueue, namespace: argocd}
spec:
  project: platform
  destination: {server: https://kubernetes.default.svc, namespace: kueue-system}
  sources:
    - repoURL: registry.k8s.io/kueue/charts
      chart: kueue
      targetRevision: 0.19.2
      helm:
        valueFiles: [$repository/platform/kueue/values.yaml]
        valuesObject: {enablePrometheus: true}
    - {repoURL: https://git.example.com/platform.git, ref: repository}
