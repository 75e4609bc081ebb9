"""Finds wasted time and memory, and judges whether a patch wins any back."""
