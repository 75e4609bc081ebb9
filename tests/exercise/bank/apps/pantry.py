"""An app full of volatile values. `change` stands for an edit to its code."""

import random
import secrets
import time
import uuid
from datetime import date, datetime, timedelta

from flask import Flask, abort, request

SETTING = "canary-5d1e"


def create_app(change="", days_ago=0, start=0):
    """`start` stands for what one start of the service fixes and the next does not."""
    app = Flask(__name__)
    jars, tokens, seeded = [], set(), random.Random(start)
    shelf = str(uuid.UUID(int=seeded.getrandbits(128)))
    labels = ["dry", "cold", "sweet"][:: -1 if start % 2 else 1]
    now = datetime.now() - timedelta(days=days_ago)

    @app.post("/signup")
    def sign_up():
        return ({}, 201) if change != "login" else abort(403)

    @app.post("/login")
    def log_in():
        tokens.add(token := secrets.token_hex(12))
        return {"token": token}

    @app.get("/me")
    def me():
        if request.headers.get("Authorization", "").removeprefix("Bearer ") not in tokens:
            abort(401)
        return {"name": "cook", "pin": 73915, "session": {"hint": "plain-secret"}, "note": SETTING}

    @app.post("/jars")
    def add_jar():
        if change == "crash":
            abort(500)
        jars.append({"id": len(jars) + 1, "name": request.json["name"], "grams": 250})
        return jars[-1], 201

    @app.get("/jars/<int:number>")
    def read_jar(number):
        time.sleep(0.5 if change == "slow" else 0)
        jar = dict(jars[number - 1])
        jar |= {"value": {"grams": 251}, "type": {"grams": "250"}, "new": {"lid": True}}.get(
            change, {}
        )
        return {key: jar[key] for key in jar if (change, key) != ("lost", "grams")}

    @app.get("/count")
    def count():
        return {"jars": len(jars)}

    @app.get("/weights")
    def weights():
        drawn = sorted(random.sample(range(10**6), 6), reverse=change == "order")
        return [{"grams": 1, "batch": f"b{number:06}"} for number in drawn]

    @app.get("/status")
    def status():
        return {
            "shelf": shelf,
            "labels": labels,
            "checked": now.strftime("%Y-%m-%d"),
            "opened": now.strftime("%d %B"),
            "stamp": int(now.timestamp()) // 3600 * 3600,
            "days_left": (date(2040, 1, 1) - now.date()).days,
            "keeps_until": str(now.date() + timedelta(days=3650)),
            "by_date": {str(now.date()): 1},
            "draw": random.random(),
            "self": request.url,
        }

    @app.get("/page")
    def page():
        heading = "Larder" if change == "page" else "Pantry"
        hidden = f'<input type="hidden" value="{secrets.token_hex(8)}">'
        return f"<h1>{heading}</h1>{hidden}<p>Checked on {now:%A, %B %d, %Y at %H:%M}</p>"

    return app
