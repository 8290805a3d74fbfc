"""Rules that hold during every case. Pure functions: they read pods and nodes, never a scheduler's claims."""
