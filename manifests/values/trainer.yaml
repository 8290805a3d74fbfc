# The configuration `tuned` of Kubeflow Trainer.
manager:
  config:
    # With one replica, a lease only adds 15 s to each restart.
    leaderElection: {leaderElect: false}
