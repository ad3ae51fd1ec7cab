"""Benches with no Python in the loop: they play traffic into a core, and give its response."""
