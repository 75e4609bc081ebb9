"""The command lines that the settings declare."""
