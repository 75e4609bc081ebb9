"""Each fault lies behind a value that no fuzzer would guess."""

import re

from flask import Flask, request

app = Flask(__name__)
RATES = {"ground": 1, "zeppelin": 0}


@app.get("/report")
def three_guards():
    args = request.args
    if args.get("layout") == "ledger" and args.get("year", type=int) == 1987:  # noqa: SIM102
        if args.get("unit", "").lower() in ("furlong", "fathom"):
            raise LookupError
    return {}


@app.get("/freight")
def table_key():
    return {"days": 10 // RATES.get(request.args.get("by"), 2)}


@app.get("/codes/<code>")
def prefix_and_length(code):
    if code.startswith("EXT-") and len(code) == 11:
        raise LookupError
    return {}


@app.post("/parcels")
def nested_arithmetic():
    body = request.get_json(silent=True)
    box = body.get("box") if isinstance(body, dict) else None
    width = box.get("width") if isinstance(box, dict) else None
    if isinstance(width, int) and width * 7 + 3 == 28_983:
        raise LookupError
    return {}


@app.get("/shelves/<int:number>")
def narrow_range(number):
    if 51_200 < number < 51_204:
        raise LookupError
    return {}


@app.get("/status")
def header_value():
    if request.headers.get("X-Client") == "kiosk/2":
        raise LookupError
    return {}


@app.get("/search")
def key_prefix():
    for key, value in request.args.items():
        if key.startswith("like_"):
            re.compile(value[:40], re.ASCII)
    return {}
