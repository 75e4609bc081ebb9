"""One budget, spent across every oracle that applies."""
