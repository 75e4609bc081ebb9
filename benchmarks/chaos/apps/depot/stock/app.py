import os
from contextlib import closing

import psycopg2
from flask import Flask, abort, request

DATABASE_URL = os.environ.get("DATABASE_URL", "postgresql://depot@localhost/depot")
app = Flask(__name__)


def query(statement, *values):
    with closing(psycopg2.connect(DATABASE_URL)) as db, db, db.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchone() if cursor.description else None


query("CREATE TABLE IF NOT EXISTS bins (id serial PRIMARY KEY, count integer)")


@app.post("/bins")
def add_bin():
    count = request.args.get("count", 1, type=int)
    if not 0 <= count <= 1000:
        abort(400)
    return {"id": query("INSERT INTO bins (count) VALUES (%s) RETURNING id", count)[0]}, 201


@app.get("/bins/<int:bin_id>")
def read_bin(bin_id):
    row = query("SELECT count FROM bins WHERE id = %s", bin_id)
    return {"id": bin_id, "count": row[0]}  # breaks: TypeError
