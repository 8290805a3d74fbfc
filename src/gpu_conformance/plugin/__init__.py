"""Options, markers and fixtures: the only code that knows pytest."""
