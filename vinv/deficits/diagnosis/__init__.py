"""Finds the capability whose lack separates losses from wins."""
