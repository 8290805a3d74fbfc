# The configuration `tuned` of LeaderWorkerSet.
resources:
  requests: {cpu: 50m, memory: 128Mi}
