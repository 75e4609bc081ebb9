"""Learns, in one repo, which evidence to hand an agent and how many results to serve."""
