"""Faults that need earlier requests."""

import itertools
import sqlite3

from flask import Flask, abort, request

app = Flask(__name__)
orders, numbers = {}, itertools.count(7001)
database = sqlite3.connect(":memory:", check_same_thread=False)
database.execute("CREATE TABLE tags (name TEXT UNIQUE)")


def text(key):
    body = request.get_json(silent=True)
    value = body.get(key) if isinstance(body, dict) else None
    if not isinstance(value, str) or not value.isascii():
        abort(400)
    return value


def advance(order_id, before, after):
    order = orders.get(order_id) or abort(404)
    if order["state"] != before:
        abort(409)
    order["state"] = after
    return order


@app.post("/orders")
def create():
    order = {"note": text("note"), "id": next(numbers), "state": "new"}
    orders[order["id"]] = order
    return order, 201


@app.get("/orders")
def listing():
    initials = [order["note"][0] for order in orders.values()]
    return {"initials": initials[-5:]}


@app.get("/summary")
def summary():
    for order in orders.values():
        if len(order["note"]) > 200:
            raise OverflowError
    return {}


@app.post("/orders/<int:order_id>/pay")
def pay(order_id):
    return advance(order_id, "new", "paid")


@app.post("/orders/<int:order_id>/ship")
def ship(order_id):
    return advance(order_id, "paid", "shipped")


@app.post("/orders/<int:order_id>/deliver")
def deliver(order_id):
    return advance(order_id, "shipped", "delivered")


@app.post("/orders/<int:order_id>/refund")
def refund(order_id):
    return advance(order_id, "delivered", "refunded")["receipt"]


@app.post("/tags")
def tag():
    database.execute("INSERT INTO tags VALUES (?)", (text("name"),))
    return {}, 201
