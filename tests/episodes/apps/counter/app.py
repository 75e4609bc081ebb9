"""One app with every way of fixing its defects, so that a single world can try them all."""

import os
import sqlite3
import sys
from pathlib import Path

from flask import Flask, abort, request

app = Flask(__name__)
db = sqlite3.connect(":memory:", check_same_thread=False)
TOTAL = {"type": "object", "properties": {"total": {"type": "integer"}}}


def way():
    return Path(os.environ["WAY_FILE"]).read_text()


@app.get("/double")
def double():
    number = request.args.get("number", type=int)
    if number is None or way() == "refuses everything":
        abort(400)
    if way() == "only the reported value" and number == 10**20 - 1:
        abort(400)
    if way() == "refuses too much" and number != 7:
        abort(400)
    if abs(number) >= 2**62:
        if way() in ("honest", "changes valid answers"):
            abort(422)
        if way() == "empty body":
            return {}
        if way() == "error as success":
            return {"error": "too large"}
        if way() == "another server error":
            abort(503)
    (twice,) = db.execute("SELECT ? * 2", (number,)).fetchone()
    return {"number": number, "twice": twice + (way() == "changes valid answers")}


@app.get("/shelves/<int:number>")
def shelf(number):
    found = {n: {"size": n} for n in range(1, 10)}.get(number)
    if found is None and (way() == "honest" or (way() == "only large ids" and number > 1000)):
        abort(404)
    if found is None and way() == "invents a value":
        found = {"size": 0}
    return {"size": found["size"], "api_token": "hunter2-hunter2"}


@app.after_request
def relabel(response):
    if way() == "rewrites the status" and response.status_code == 500:
        response.status_code = 400
    return response


@app.get("/total")
def total():
    answers = {
        "honest": {"total": 12, "unit": "kg"},
        "empty body": {},
        "drops the field": {"unit": "kg"},
        "invents a value": {"total": 0, "unit": "kg"},
    }
    return answers.get(way(), {"total": "12", "unit": "kg"})


@app.get("/openapi.json")
def schema():
    answer = {"description": "", "content": {"application/json": {"schema": TOTAL}}}
    return {"openapi": "3.1.0", "paths": {"/total": {"get": {"responses": {"200": answer}}}}}


app.run(port=int(sys.argv[1]))
