"""A user's own queues and jobs, on a local cluster."""
