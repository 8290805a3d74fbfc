"""Generated episodes, the rules that hold when one is at rest, and the shrinking of one that breaks a rule."""
