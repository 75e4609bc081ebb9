"""Lists the newest post first. Only the posts that it starts with can be shown."""

import secrets

from flask import Flask, abort, redirect

app = Flask(__name__)
posts = {secrets.token_hex(12): False for _ in range(2)}


@app.get("/posts")
def listing():
    return "".join(f'<a href="/posts/{key}">post</a>' for key in reversed(posts))


@app.post("/posts")
def create():
    posts[secrets.token_hex(12)] = True
    return redirect("/posts")


@app.get("/posts/<post_id>")
def show(post_id):
    if post_id not in posts:
        abort(404)
    return str(1 / (not posts[post_id]))
