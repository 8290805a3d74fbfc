# What Kubeflow Trainer needs on a local cluster, in every configuration. The suite adds the version under test.
# JobSet is a component of its own.
jobset: {install: false}
