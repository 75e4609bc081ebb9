"""The only folder that vinv puts on a traced interpreter's path."""
