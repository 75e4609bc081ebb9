"""The notebook, with routes that put every secret of a request into an exception."""

from flask import request
from notebook import create_app as create_notebook


def fail_with(value):
    raise ValueError(f"cannot use {value} here")


def create_app(style):
    app = create_notebook(style)

    @app.post("/blurt/<what>")
    def blurt(what):
        given = request.authorization
        fail_with(
            {
                "header": request.headers.get("Authorization"),
                "credentials": given and (given.token or given.password),
                "body": request.get_json()["password"],
            }[what]
        )

    return app
