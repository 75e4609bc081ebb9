"""Private pages. `lost` names the check that an edit has dropped."""

import secrets

from flask import Flask, abort, request


def create_app(lost="", hides=False):
    app = Flask(__name__)
    pages, tokens = [], {}

    def writer():
        return tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))

    @app.post("/signup")
    def sign_up():
        return {}, 201

    @app.post("/login")
    def log_in():
        tokens[token := secrets.token_hex(12)] = len(tokens) + 1
        return {"token": token}

    @app.get("/me")
    def me():
        return {"name": "writer"} if writer() or lost == "login" else abort(401)

    @app.post("/pages")
    def add_page():
        pages.append(writer() or abort(401))
        return {"id": len(pages)}, 201

    @app.delete("/pages/<int:number>")
    def tear_out(number):
        asker = writer() or abort(401)
        owner = pages[number - 1] if 0 < number <= len(pages) else abort(404)
        if owner != asker and lost != "owner":
            abort(404 if hides else 403)
        pages[number - 1] = None
        return "", 204

    return app
