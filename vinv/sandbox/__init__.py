"""Containment for other people's programs."""
