"""Generates random episodes, plays them, and shrinks an episode that breaks a rule."""
