"""What a check works with: a scheduler, its workloads and queues, the pool of nodes, and volumes."""
