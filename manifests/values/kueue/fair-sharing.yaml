# Queues borrow by their weights, and preempt to get their shares.
managerConfig:
  controllerManagerConfigYaml:
    fairSharing:
      preemptionStrategies: [LessThanOrEqualToFinalShare, LessThanInitialShare]
