"""Faults that raise nothing, or do not repeat."""

import os
import threading

from flask import Flask, request

app = Flask(__name__)


@app.get("/export")
def dies():
    if request.args.get("format") == "xls":
        os._exit(3)
    return {}


@app.get("/queue")
def hangs():
    if request.args.get("mode") == "drain":
        threading.Event().wait()
    return {}


@app.get("/draw")
def by_chance():
    if os.urandom(1)[0] < 20:
        raise LookupError
    return {"deck": request.args.get("deck")}
