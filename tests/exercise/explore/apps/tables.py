"""Its tables are made by a command. `/report` names one that nothing makes."""

import sqlite3
import sys
from contextlib import closing

from flask import Flask, request

app = Flask(__name__)


def rows(statement):
    with closing(sqlite3.connect("data.db")) as db:
        return db.execute(statement).fetchall()


@app.get("/books")
def books():
    return rows("SELECT * FROM books")


@app.get("/report")
def report():
    return rows("SELECT * FROM loans")


@app.get("/count")
def count():
    table = request.args["table"]
    return rows(f'SELECT count(*) FROM "{table}"') if table.isalpha() else ("", 400)


if sys.argv[1:] == ["create"]:
    rows("CREATE TABLE books (title)")
