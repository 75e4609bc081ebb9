"""Nothing here is a defect."""

import time
import urllib.request

from flask import Flask, abort, request

app = Flask(__name__)


@app.errorhandler(ValueError)
def refuse(error):
    return {"error": "not a number"}, 400


@app.get("/double")
def double():
    return {"twice": int(request.args.get("n", "1")) * 2}


@app.get("/maintenance")
def maintenance():
    abort(503)


@app.get("/answer/<int:status>")
def answer(status):
    return "", status if status in (200, 418, 500) else 200


@app.get("/weather")
def weather():
    return urllib.request.urlopen("http://weather.invalid/").read()


@app.get("/nap")
def nap():
    time.sleep(max(0, min(request.args.get("span", 0, type=int), 60)))
    return {}


@app.get("/noise")
def noise():
    size = request.args.get("amount", 1, type=int)
    return app.response_class(b"x" * 1000 for _ in range(size))
