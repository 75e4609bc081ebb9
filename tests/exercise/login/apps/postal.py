"""Accounts that cannot log in until they are activated, in the ways that apps ask for it."""

import secrets
import smtplib
import threading
import time
from email.message import EmailMessage
from email.mime.text import MIMEText

from flask import Flask, abort, redirect, request
from markupsafe import Markup

FOOTER = "Questions? See https://help.shop.example/getting-started. (c) 2026 The Shop, in Zürich."


def mail_link(user):
    message = EmailMessage()
    link = f"https://shop.example/accounts/activate/{user['id']}/{user['code']}/"
    message.set_content(f"{FOOTER}\nWelcome! Open {link} to begin.")


def mail_page_link(user):
    link = f"http://localhost:3000/verify-email?email={user['email']}&amp;token={user['code']}"
    MIMEText(Markup(f'<p>{FOOTER}</p><a href="{link}">Confirm</a>'), "html", "utf-8")


def mail_fragment_link(user):
    MIMEText(f"http://localhost:3000/#/activate/{user['id']}/{user['code']}")


def mail_digits(user):
    user["code"] = str(100_000 + secrets.randbelow(900_000))

    def send():
        time.sleep(0.1)
        try:  # noqa: SIM105
            smtplib.SMTP().sendmail("shop", user["email"], f"{FOOTER} Your code: {user['code']}.")
        except smtplib.SMTPServerDisconnected:
            pass

    threading.Thread(target=send).start()


WRITERS = {
    "link": mail_link,
    "page": mail_page_link,
    "fragment": mail_fragment_link,
    "digits": mail_digits,
}


def create_app(style):
    app, users, tokens = Flask(__name__), {}, set()

    def activate(code, **named):
        for user in users.values():
            if user["code"] == code and all(user[key] == named[key] for key in named):
                user["active"] = True
                return {}
        return abort(400)

    def sent(*keys):
        values = [request.json.get(key) for key in keys]
        return values if all(values) else abort(400)

    @app.post("/register")
    def register():
        email, password = sent("email", "password")
        user = {"id": f"u{len(users)}", "email": email, "password": password, "active": False}
        users[email] = user = user | {"code": secrets.token_urlsafe(24)}
        WRITERS.get(style, id)(user)
        return {"activation_code": user["code"]} if style == "answer" else {}, 201

    @app.post("/login")
    def log_in():
        email, password = sent("email", "password")
        user = users.get(email) or abort(401)
        if user["password"] != password or not user["active"]:
            abort(401)
        tokens.add(token := secrets.token_hex(16))
        return {"token": token}

    @app.get("/me")
    def me():
        return {} if request.authorization and request.authorization.token in tokens else abort(401)

    @app.post("/auth/resend-verification")
    def resend():
        return {}

    if style == "link":

        @app.get("/accounts/activate/<uid>/<key>/")
        def open_link(uid, key):
            activate(key, id=uid)
            return redirect("/login")

    else:

        @app.post("/auth/verify")
        def verify():
            if style == "fragment":
                code, uid = sent("token", "uid")
                return activate(code, id=uid)
            code, email = sent("token" if style == "page" else "code", "email")
            return activate(code, email=email)

    return app
