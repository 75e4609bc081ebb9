from functools import wraps

from flask import Blueprint, abort, g, request, session
from werkzeug.security import check_password_hash, generate_password_hash

from library import db
from library.inputs import text

routes = Blueprint("accounts", __name__)


def add_member(username, password, is_admin=False):
    hashed = generate_password_hash(password, method="pbkdf2:sha256:5000")
    statement = "INSERT OR IGNORE INTO members VALUES (NULL, ?, ?, ?)"
    return db.run(statement, username, hashed, is_admin).rowcount == 1


def login_required(view):
    @wraps(view)
    def guarded(**arguments):
        g.member = db.run("SELECT * FROM members WHERE id = ?", session.get("member")).fetchone()
        if g.member is None:
            abort(401, "Log in first")
        return view(**arguments)

    return guarded


@routes.post("/register")
def register():
    username = text(request.form, "username")
    if not add_member(username, text(request.form, "password")):
        abort(409, "That name is taken")
    return {"username": username}, 201


@routes.post("/login")
def login():
    username, password = text(request.form, "username"), text(request.form, "password")
    member = db.run("SELECT * FROM members WHERE username = ?", username).fetchone()
    if member is None or not check_password_hash(member["password_hash"], password):
        abort(401, "Wrong name or password")
    session["member"] = member["id"]
    return {"username": username}


@routes.post("/logout")
def logout():
    session.clear()
    return "", 204


@routes.get("/admin/members")
@login_required
def list_members():
    if not g.member["is_admin"]:
        abort(403, "Librarians only")
    members = [dict(row) for row in db.run("SELECT id, username FROM members LIMIT 50")]
    order = request.args.get("sort", "id")
    return sorted(members, key=lambda member: member[order])
