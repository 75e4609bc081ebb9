"""The user's repo, its settings and its `.vinv/` folder."""
