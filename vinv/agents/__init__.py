"""Coding agents: running them headless, and editing their settings."""
