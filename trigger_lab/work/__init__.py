"""Tools for DAGs at work: traps, the diff, and their commands."""
