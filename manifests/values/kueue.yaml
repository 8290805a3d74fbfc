# The configuration `tuned` of Kueue.
controllerManager:
  manager:
    resources:
      requests: {cpu: 50m}
  # Patient, for a small and busy machine.
  readinessProbe: {initialDelaySeconds: 1, periodSeconds: 1, timeoutSeconds: 10, failureThreshold: 10}
  livenessProbe: {timeoutSeconds: 10}
managerConfig:
  controllerManagerConfigYaml: |-
    apiVersion: config.kueue.x-k8s.io/v1beta2
    kind: Configuration
    health:
      healthProbeBindAddress: :8081
    metrics:
      bindAddress: :8443
    webhook:
      port: 9443
    # With one replica, a lease only adds 15 s to each restart.
    leaderElection:
      leaderElect: false
    controller:
      groupKindConcurrency:
        Job.batch: 5
        Pod: 5
        Workload.kueue.x-k8s.io: 5
    clientConnection:
      qps: 500
      burst: 1000
    # While Kueue is down, its webhook stops every pod in the namespaces that it manages.
    managedJobsNamespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: [kube-system, kueue-system, gpu-operator, kai-scheduler, kai-resource-reservation, volcano-system, hami-system,
                   jobset-system, lws-system, kuberay-system, mpi-operator, kubeflow, kubeflow-system]
        - key: gpu-conformance.io/component
          operator: NotIn
          values: [kubernetes, gpu-operator, kai, volcano, hami]
    # Claims for cards are charged to a quota of the same name as their class.
    resources:
      deviceClassMappings:
        - {name: gpu.nvidia.com, deviceClassNames: [gpu.nvidia.com]}
    # The kinds that the checks and the sites submit.
    integrations:
      frameworks: [batch/job, pod, deployment, statefulset, jobset.x-k8s.io/jobset, leaderworkerset.x-k8s.io/leaderworkerset,
                   ray.io/raycluster, ray.io/rayjob, kubeflow.org/mpijob, kubeflow.org/pytorchjob, kubeflow.org/tfjob,
                   trainer.kubeflow.org/trainjob]
