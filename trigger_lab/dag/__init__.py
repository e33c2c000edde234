"""What a user writes: a DAG, its tasks and groups, their wiring and their outcomes."""
