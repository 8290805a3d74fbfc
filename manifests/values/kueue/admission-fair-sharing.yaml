# A ClusterQueue admits first from the LocalQueue that has used least, for its weight.
managerConfig:
  controllerManagerConfigYaml:
    admissionFairSharing: {usageHalfLifeTime: 1h, usageSamplingInterval: 1s}
    fairSharing:
      preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
