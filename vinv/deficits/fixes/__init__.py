"""Tasks from the fixes that vinv has verified."""
