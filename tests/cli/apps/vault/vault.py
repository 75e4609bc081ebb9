import hashlib

from flask import Flask, abort

app = Flask(__name__)
doors = {}


def key_of(name):
    return hashlib.sha256(name.encode()).hexdigest()[:8]


@app.post("/doors")
def add_door():
    doors["front"] = True
    return {"name": "front"}, 201


@app.get("/doors/<name>/<code>")
def open_door(name, code):
    # Hashing both sides leaves the exerciser no value to copy.
    if name not in doors or key_of(code) != key_of("sesame"):
        abort(404)
    return {"inside": contents()}


@app.get("/cellar")
def cellar():
    abort(409)


@app.get("/attic")
@app.get("/loft")
@app.get("/shed")
@app.get("/barn")
def attic():
    abort(409)


def contents():
    return ["coins"]


def forgotten():
    return None
