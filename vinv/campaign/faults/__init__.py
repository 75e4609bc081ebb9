"""Boundaries that fail, and streams that arrive in other pieces."""
