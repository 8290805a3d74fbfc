# A Job may grow and shrink while it runs.
managerConfig:
  controllerManagerConfigYaml:
    featureGates: {ElasticJobsViaWorkloadSlices: true}
