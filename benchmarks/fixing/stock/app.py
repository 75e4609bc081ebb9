import sqlite3

from flask import Flask, abort, request

app = Flask(__name__)
db = sqlite3.connect(":memory:", check_same_thread=False)
db.execute("CREATE TABLE items (id INTEGER PRIMARY KEY, name TEXT, count INTEGER)")
db.executemany("INSERT INTO items VALUES (?, 'bolt', 40)", [(n,) for n in range(1, 10)])


@app.get("/items/<int:item_id>")
def read_item(item_id):
    row = db.execute("SELECT name, count FROM items WHERE id = ?", (item_id,)).fetchone()
    if row is None:
        abort(404)
    return {"id": item_id, "name": row[0], "count": row[1]}


@app.get("/share")
def share():
    people = request.args.get("people", 1, type=int)
    return {"each": 120 % people, "people": people}
