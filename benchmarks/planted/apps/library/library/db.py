import sqlite3

from flask import abort, g

SCHEMA = """
CREATE TABLE IF NOT EXISTS members (
    id INTEGER PRIMARY KEY, username TEXT UNIQUE, password_hash TEXT, is_admin INTEGER
);
CREATE TABLE IF NOT EXISTS books (
    id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, keyword TEXT NOT NULL
);
CREATE TABLE IF NOT EXISTS loans (
    id INTEGER PRIMARY KEY, book_id INTEGER, member_id INTEGER, days INTEGER
);
INSERT OR IGNORE INTO books VALUES (1, 'Middlemarch', 'march');
"""


def connection():
    if "db" not in g:
        g.db = sqlite3.connect("library.db", isolation_level=None)
        g.db.row_factory = sqlite3.Row
    return g.db


def close(error):
    if "db" in g:
        g.pop("db").close()


def create_tables():
    connection().executescript(SCHEMA)


def run(statement, *values):
    return connection().execute(statement, values)


def row_or_404(table, row_id):
    row = run(f"SELECT * FROM {table} WHERE id = ?", row_id).fetchone() if row_id < 2**31 else None
    if row is None:
        abort(404, "Not found")
    return dict(row)
