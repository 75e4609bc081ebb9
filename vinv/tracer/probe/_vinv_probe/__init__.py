"""vinv's guest in the user's interpreter: standard library only, silent, never raising."""
