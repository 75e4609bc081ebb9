"""`vinv top`: the live terminal UI."""
