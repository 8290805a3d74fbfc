"""Where checks run. Each target yields a kubeconfig, and says what it can do."""
