# The configuration `tuned` of JobSet.
controller:
  # With one replica, a lease only adds 15 s to each restart.
  leaderElection: {enable: false}
  resources:
    requests: {cpu: 50m}
