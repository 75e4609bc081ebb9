"""Scripts that run in the app's interpreter (3.10 or later) and import nothing of vinv's."""
