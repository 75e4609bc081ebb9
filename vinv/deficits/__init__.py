"""From an agent's failures, or a repo's history, to tasks that can be verified."""
