"""A fault behind a value that no comparison shows, and one that a test fixes."""

import hashlib

from flask import Flask, abort, request

app = Flask(__name__)
WORD = hashlib.sha256(b"open sesame").digest()


@app.get("/vault")
def vault():
    word = request.args.get("word", "").encode(errors="replace")
    if hashlib.sha256(word).digest() != WORD:
        abort(400)
    return {"share": 100 // request.args.get("heirs", 1, type=int)}


@app.get("/pages")
def pages():
    size = request.args.get("size", 10, type=int)
    return {"pages": 100 // size}
