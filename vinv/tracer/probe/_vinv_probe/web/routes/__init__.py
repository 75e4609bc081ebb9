"""Route tables, read from the live app."""
