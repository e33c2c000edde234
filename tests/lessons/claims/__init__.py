"""What the prose says: rows of (DAG id in the notebook, settings, states, *versions)."""
