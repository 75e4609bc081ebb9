"""One route for many actions, whose words go together only as its links show them."""

from flask import Flask, abort, request

app = Flask(__name__)
asked = []


@app.get("/")
def home():
    pages = '<a href="/help/staff/billing">Help</a>'
    return f'{pages} <a href="/bulk/stock/crate/weigh">Weigh</a>'


@app.get("/help/<area>/<kind>")
def guide(area, kind):
    return "Ask at the desk." if (area, kind) == ("staff", "billing") else abort(404)


@app.get("/bulk/<area>/<kind>/<action>")
def bulk(area, kind, action):
    asked.append(words := (area, kind, action))
    # Only a right first guess opens it, which shows the order that guesses come in.
    if not words == asked[0] == ("stock", "crate", "weigh"):
        abort(404)
    return {"grams": 1000 // int(request.args.get("parts", "1"))}
