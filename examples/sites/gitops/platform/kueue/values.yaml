controllerManager:
  nodeSelector: {role: platform}
  readinessProbe: {initialDelaySeconds: 1, periodSeconds: 1}
managerConfig:
  controllerManagerConfigYaml: |-
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    leaderElection: {leaderElect: false}
    clientConnection: {qps: 200, burst: 400}
    integrations:
      frameworks: [batch/job, jobset.x-k8s.io/jobset, kubeflow.org/pytorchjob]
