"""One small app with many ways to log in. `create_app(style)` picks one."""

import secrets
import time

from flask import Flask, abort, g, jsonify, redirect, request, session

ADMIN = ("boss@example.com", "seeded 'pass\" $word&1")
API_KEY = "given-key-7f3a9c1e"
FORM = """<form method="post"><input type="hidden" name="csrf_token" value="{token}">
<input name="username" required><input type="password" name="password">{more}</form>"""
REPEAT = '<input type="password" name="again"><input type="checkbox" name="terms" value="y">'


class Store:
    def __init__(self):
        self.users, self.tokens, self.notes, self.seen = {}, {}, {}, []
        self.last_id = 0
        self.closed_until = 0.0
        self.add_user(*ADMIN)["admin"] = True

    def next_id(self):
        self.last_id += 1
        return self.last_id

    def add_user(self, name, password):
        if name in self.users:
            abort(409)
        self.users[name] = {"id": self.next_id(), "name": name, "password": password, "on": True}
        return self.users[name]

    def check(self, name, password):
        user = self.users.get(name)
        return user if user and user["password"] == password and user["on"] else None

    def issue(self, user):
        if user is None:
            abort(401)
        token = secrets.token_urlsafe(24)
        self.tokens[token] = user["name"]
        return token

    def holder(self, token):
        return self.users.get(self.tokens.get(token))


def required(body, *names):
    if missing := [name for name in names if name not in body]:
        response = jsonify({name: ["This field is required."] for name in missing})
        response.status_code = 400
        abort(response)
    return [body[name] for name in names]


def under(word):
    scheme, _, token = request.headers.get("Authorization", "").partition(" ")
    return token if scheme == word else None


def by_basic(store):
    given = request.authorization
    return given and given.type == "basic" and store.check(given.username, given.password)


def open_sign_up(app, store, active=True):
    @app.post("/signup")
    def sign_up():
        user = store.add_user(*required(request.json, "email", "password"))
        user["on"] = active
        return {"id": user["id"]}, 201


def token_login(app, store):
    @app.post("/login/access-token")
    def log_in():
        user = store.check(*required(request.form, "username", "password"))
        return {"access_token": store.issue(user), "token_type": "bearer"}

    return lambda: store.holder(under("Bearer"))


def oauth2(app, store):
    open_sign_up(app, store)
    return token_login(app, store)


def unverified(app, store):
    open_sign_up(app, store, active=False)
    return token_login(app, store)


def invited(app, store):
    @app.post("/users")
    def invite():
        if not signed_in().get("admin"):
            abort(403)
        return {"id": store.add_user(*required(request.json, "username", "password"))["id"]}

    return token_login(app, store)


def nested(app, store):
    @app.post("/api/users")
    def sign_up():
        sent = request.json.get("user") or abort(422)
        sent.get("birthplace") or abort(422)
        return {"user": {"id": store.add_user(sent["email"], sent["password"])["id"]}}

    @app.post("/api/users/login")
    def log_in():
        sent = request.json.get("user") or abort(422)
        token = store.issue(store.check(sent["email"], sent["password"]))
        return {"user": {"refresh": secrets.token_hex(16), "auth": {"jwt": token}}}

    authorization_word = "Quill"
    return lambda: store.holder(under(authorization_word))


def basic(app, store):
    open_sign_up(app, store)
    return lambda: by_basic(store)


def basic_for_a_token(app, store):
    open_sign_up(app, store)
    app.post("/tokens")(lambda: {"token": store.issue(by_basic(store))})
    return lambda: store.holder(under("Bearer"))


def key_at_sign_up(app, store):
    @app.post("/register")
    def sign_up():
        user = store.add_user(*required(request.json, "username", "password"))
        return {"api_key": store.issue(user)}, 201

    return lambda: store.holder(request.headers.get("X-API-Key"))


def given_key(app, store):
    return lambda: request.headers.get("X-Notebook") == API_KEY and store.users[ADMIN[0]]


def forms(app, store):
    app.config.update(SESSION_COOKIE_SECURE=True, LOGIN_PAGE="/login")

    def form(more=""):
        return FORM.format(token=session.setdefault("csrf", secrets.token_hex(16)), more=more)

    @app.before_request
    def check_csrf():
        sent = request.form.get("csrf_token") or request.headers.get("X-CSRF-Token")
        if request.method != "GET" and (not sent or sent != session.get("csrf")):
            abort(400, "The CSRF token is wrong")

    @app.route("/register", methods=["GET", "POST"])
    def sign_up():
        sent = request.form
        if not sent.get("terms") or sent["password"] != sent["again"]:
            return form(REPEAT)
        store.add_user(sent["username"], sent["password"])
        return redirect("/login")

    @app.route("/login", methods=["GET", "POST"])
    def log_in():
        if "token" in session and store.holder(session["token"]):
            return redirect("/me")
        if not (user := store.check(request.form.get("username"), request.form.get("password"))):
            return form()
        session.clear()
        session["token"] = store.issue(user)
        return redirect("/me")

    @app.get("/settings")
    def settings():
        signed_in()
        return form().replace("password", "text")

    return lambda: store.holder(session.get("token"))


def double_submit(app, store):
    open_sign_up(app, store)

    @app.post("/sessions")
    def log_in():
        response = jsonify(ok=True)
        user = store.check(*required(request.json, "email", "password"))
        response.set_cookie("sid", store.issue(user), httponly=True, secure=True)
        response.set_cookie("XSRF-TOKEN", secrets.token_hex(12))
        return response

    def identify():
        forged = request.headers.get("X-XSRF-TOKEN") != request.cookies.get("XSRF-TOKEN", "")
        if request.method != "GET" and forged and "sid" in request.cookies:
            abort(403, "XSRF mismatch")
        return store.holder(request.cookies.get("sid"))

    return identify


def rooms(app, store):
    """The account is a room, with a name and a password."""

    @app.post("/rooms")
    def open_room():
        return store.add_user(*required(request.json, "id", "password"))["name"], 201

    @app.get("/rooms/<room_id>")
    def read_room(room_id):
        return {"id": room_id} if signed_in()["name"] == room_id else abort(401)

    return lambda: by_basic(store)


def no_login(app, store):
    return lambda: store.users[ADMIN[0]]


def signed_in():
    user = g.identify()
    if not user:
        abort(redirect(g.login_page) if g.login_page else 401)
    return user if user["on"] else abort(400, "Inactive user")


def add_account_routes(app, store):
    @app.get("/me")
    def read_me():
        return {key: signed_in()[key] for key in ("id", "name")}

    @app.delete("/me")
    def delete_me():
        del store.users[signed_in()["name"]]
        return "", 204

    @app.patch("/me")
    def change_me():
        signed_in().update(request.json)
        store.tokens.clear()
        return {}

    @app.post("/me/greeting")
    def greet():
        return {"hello": signed_in()["name"]}

    @app.post("/me/deactivate")
    def deactivate():
        signed_in()["on"] = False
        return {}

    @app.post("/logout")
    def log_out():
        signed_in()
        store.tokens.clear()
        return {}


def add_note_routes(app, store):
    def note(note_id):
        signed_in()
        return store.notes.get(note_id) or abort(404)

    @app.get("/notes")
    def list_notes():
        signed_in()
        return list(store.notes.values())

    @app.post("/notes")
    def add_note():
        owner, text = signed_in()["id"], (request.get_json(silent=True) or request.form)["text"]
        if app.config.get("FIXED") and not text:
            abort(422)
        number = store.next_id()
        store.notes[number] = {"id": number, "owner": owner, "text": text}
        return store.notes[number], 201, {"Location": f"/notes/{number}?from=/notes"}

    app.get("/notes/<int:note_id>", endpoint="read")(note)

    @app.put("/notes/<int:note_id>")
    def change_note(note_id):
        note(note_id).update(request.json)
        return note(note_id)

    @app.delete("/notes/<int:note_id>")
    def delete_note(note_id):
        del store.notes[note(note_id)["id"]]
        return "", 204

    @app.post("/notes/<int:note_id>/initial")
    def initial(note_id):
        return {"initial": note(note_id)["text"][0]}

    @app.get("/index")
    def index():
        return "".join(f'<a href="/notes/{number}/initial">x</a>' for number in store.notes)


def create_app(style="oauth2"):
    app = Flask(__name__)
    app.secret_key = secrets.token_hex(16)
    app.store = store = Store()

    @app.before_request
    def remember():
        store.seen.append((request.method, request.path))
        g.identify, g.login_page = identify, app.config.get("LOGIN_PAGE")
        if time.monotonic() < store.closed_until:
            return "", 429, {"Retry-After": app.config["RETRY_AFTER"]}
        return None

    identify = globals()[style](app, store)
    add_account_routes(app, store)
    add_note_routes(app, store)
    return app
