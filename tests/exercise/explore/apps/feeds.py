"""A fault behind a token that only a link shows, and that is new in each process."""

import functools
import secrets

from flask import Flask, abort, request

app = Flask(__name__)
current_token = functools.cache(lambda: secrets.token_hex(16))


@app.get("/")
def home():
    return f'<a href="/feed/{current_token()}.xml">Feed</a>'


@app.get("/feed/<token>.xml")
def feed(token):
    if not secrets.compare_digest(token.encode(errors="replace"), current_token().encode()):
        abort(404)
    return {"page": int(request.args.get("page", "1"))}
