"""Answers questions from recorded traces."""
