"""Whole passes of vinv, while its processes are killed and frozen at seeded moments."""
