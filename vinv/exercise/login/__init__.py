"""Finds the way into an app, and keeps each identity logged in."""
