import os

from flask import Flask, abort, request

app = Flask(__name__)
CURRENCY = os.environ["CURRENCY"]


def share_of(total, people):
    return total // people


def tip_on(total):
    return total // 10


@app.get("/share")
def share():
    people = request.args.get("people", 2, type=int)
    return {"each": share_of(100, people), "currency": CURRENCY}


@app.get("/tip")
def tip():
    return {"tip": tip_on(100)}


@app.get("/menu")
def menu():
    return {"dish": "soup", "cents": 450}


@app.get("/till")
def till():
    if not app.config.get("TILL_IS_OPEN"):
        abort(403)
    return {"cents": 0}


@app.get("/hours")
def hours():
    return {"opens": 9}
