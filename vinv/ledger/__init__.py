"""The SQLite stores. All of vinv's own SQL is here."""
