"""The code index: symbols, the edges between them, and search."""
