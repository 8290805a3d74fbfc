"""Takes each kind of step. Every function here says whether its step applied."""
