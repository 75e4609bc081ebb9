"""Supervision trees on anyio. Knows nothing of what the actors do."""
