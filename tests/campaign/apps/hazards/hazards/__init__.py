"""Planted faults for the oracles. What is in `sound` is the correct twin of what is in `faulty`."""
