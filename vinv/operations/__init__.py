"""Everything vinv does, for the surfaces to call."""
