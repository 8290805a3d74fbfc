"""The kinds of workload that a check can submit, such as Job, Deployment and JobSet."""
