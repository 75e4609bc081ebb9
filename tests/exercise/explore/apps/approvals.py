"""A workflow between two roles, whose first step is refused until a record has a part."""

import itertools

from flask import Flask, abort, g, request

app = Flask(__name__)
claims, numbers = {}, itertools.count(4001)
RATES = {"EUR": 1, "USD": 2}
WAYS = ("wire", "card", "cash")


@app.before_request
def log_in():
    g.who = {"clerk-key-0001": "clerk", "boss-key-0002": "boss"}.get(request.headers.get("X-Key"))
    if g.who is None:
        abort(401)


def claim_in(claim_id, state, *, own=True):
    if not own and g.who != "boss":
        abort(403)
    claim = claims.get(claim_id) or abort(404)
    if (claim["owner"] == g.who) != own:
        abort(403)
    return claim if claim["state"] == state else abort(409)


@app.get("/me")
def me():
    return {"name": g.who}


@app.post("/claims")
def create():
    claim = {"id": next(numbers), "owner": g.who, "state": "draft", "lines": [], "verdicts": 0}
    claims[claim["id"]] = claim
    return {"id": claim["id"]}, 201


@app.post("/claims/<int:claim_id>/lines")
def add_line(claim_id):
    claim, body = claim_in(claim_id, "draft"), request.get_json(silent=True)
    currency = body.get("currency") if isinstance(body, dict) else None
    if currency not in ("EUR", "USD", "CHF"):
        abort(400)
    claim["lines"].append(currency)
    return {}, 201


@app.post("/claims/<int:claim_id>/submit")
def submit(claim_id):
    claim = claim_in(claim_id, "draft")
    total = sum(map(RATES.__getitem__, claim["lines"])) or abort(400)
    claim["state"] = "submitted"
    return {"total": total}


@app.post("/claims/<int:claim_id>/reject")
def reject(claim_id):
    claim = claim_in(claim_id, "submitted", own=False)
    claim["verdicts"] += 1
    claim["state"] = "rejected"
    return {"share": 1 / (2 - claim["verdicts"])}


@app.post("/claims/<int:claim_id>/pay")
def pay(claim_id):
    claim, body = claim_in(claim_id, "submitted", own=False), request.get_json(silent=True)
    way = body.get("way") if isinstance(body, dict) else None
    if way not in WAYS:
        return {"error": "unknown way"}, 422
    claim["state"] = "paid"
    return {"days": [2, 1][WAYS.index(way)]}


@app.post("/claims/<int:claim_id>/reopen")
def reopen(claim_id):
    claim_in(claim_id, "rejected")["state"] = "draft"
    return {}
