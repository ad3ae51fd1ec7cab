"""What surrounds the core on a board."""
