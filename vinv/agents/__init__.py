"""Coding agents: where they keep their settings, and how to edit those."""
