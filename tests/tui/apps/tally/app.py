from flask import Flask, abort, request  # noqa: F401

app = Flask(__name__)
MARKUP = "[red]```[a](command:b)\x1b]2;taken\x07"


def each(total, people):
    return total // people  # breaks: ZeroDivisionError


@app.get("/share")
def share():
    people = request.args.get("people", 1, type=int)
    return {"each": each(120, people)}


@app.get("/[b]\x1b[31m")
def marked():
    raise ValueError(MARKUP)  # breaks: ValueError
