"""Search by meaning: the embedding model, and the vectors it makes of symbols."""
