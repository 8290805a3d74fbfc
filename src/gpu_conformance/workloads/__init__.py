"""What checks work with: work, the scheduler that takes it, and the pool that it runs on."""
