from flask import Blueprint, abort, request, session
from werkzeug.security import check_password_hash, generate_password_hash

from notes import db

api = Blueprint("api", __name__)
PAGE_SIZE = 20


def json_body():
    body = request.get_json()
    if not isinstance(body, dict) or not all(isinstance(each, str) for each in body.values()):
        abort(400, "Send an object of strings")
    return body


def current_user():
    return session.get("user") or abort(401)


def shown(note):
    return {"id": note["id"], "title": note["title"], "text": note["text"]}


@api.post("/signup")
def sign_up():
    body = json_body()
    if not body.get("username") or not body.get("password"):
        abort(400, "username and password are required")
    hashed = generate_password_hash(body["password"], "pbkdf2:sha256:1000")
    db.run("INSERT INTO users VALUES (NULL, ?, ?)", body["username"], hashed)
    return {"username": body["username"]}, 201


@api.post("/login")
def log_in():
    body = json_body()
    user = db.run("SELECT * FROM users WHERE username = ?", body.get("username")).fetchone()
    if not user or not check_password_hash(user["password"], body.get("password", "")):
        abort(401)
    session["user"] = user["id"]
    return {"username": user["username"]}


@api.get("/notes")
def list_notes():
    owner = current_user()
    page = int(request.args.get("page", "1"))
    notes = db.run("SELECT * FROM notes WHERE owner = ? ORDER BY id", owner).fetchall()
    start = (max(page, 1) - 1) * PAGE_SIZE
    return {"notes": [shown(note) for note in notes[start : start + PAGE_SIZE]]}


@api.post("/notes")
def add_note():
    owner = current_user()
    body = json_body()
    title = body["title"]
    text = body.get("text", "")
    added = db.run("INSERT INTO notes VALUES (NULL, ?, ?, ?)", owner, title, text)
    return {"id": added.lastrowid, "title": title, "text": text}, 201


@api.get("/notes/<int(max=1000000000):note_id>")
def read_note(note_id):
    owner = current_user()
    note = db.run("SELECT * FROM notes WHERE id = ? AND owner = ?", note_id, owner).fetchone()
    return shown(note)


@api.delete("/notes/<int(max=1000000000):note_id>")
def delete_note(note_id):
    if not db.run("DELETE FROM notes WHERE id = ? AND owner = ?", note_id, current_user()).rowcount:
        abort(404)
    return "", 204
