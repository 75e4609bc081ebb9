import os
import sqlite3
from contextlib import closing
from typing import Annotated

from fastapi import Depends
from pydantic import Field

SCHEMA = """
CREATE TABLE IF NOT EXISTS customers (
    id INTEGER PRIMARY KEY, email TEXT NOT NULL UNIQUE, salt BLOB NOT NULL, digest BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS sessions (token TEXT PRIMARY KEY, customer_id INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS products (
    id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT NOT NULL, price_cents INTEGER NOT NULL
);
CREATE TABLE IF NOT EXISTS reviews (product_id INTEGER NOT NULL, stars INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS orders (
    id INTEGER PRIMARY KEY,
    customer_id INTEGER NOT NULL,
    product_id INTEGER NOT NULL,
    quantity INTEGER NOT NULL,
    total_cents INTEGER NOT NULL
);
"""
CATALOGUE = [("Espresso cup", 900), ("Hand grinder", 6400), ("Paper filters", 450)]


def connect():
    db = sqlite3.connect(
        os.environ.get("SHOP_DB", "shop.db"), isolation_level=None, check_same_thread=False
    )
    db.row_factory = sqlite3.Row
    return db


def create_tables():
    with closing(connect()) as db:
        db.executescript(SCHEMA)
        if not db.execute("SELECT 1 FROM products").fetchone():
            db.executemany("INSERT INTO products (name, price_cents) VALUES (?, ?)", CATALOGUE)


def get_db():
    with closing(connect()) as db:
        yield db


Db = Annotated[sqlite3.Connection, Depends(get_db)]
RowId = Annotated[int, Field(ge=1, lt=2**63)]
