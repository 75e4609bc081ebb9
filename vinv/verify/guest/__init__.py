"""Runs in the project's own interpreter, with the standard library alone."""
