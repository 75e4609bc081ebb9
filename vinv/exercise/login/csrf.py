"""Recognises anti-forgery tokens in pages and cookies."""

import html
import re
from urllib.parse import unquote

from vinv.exercise.login import words
from vinv.exercise.login.session import Session
from vinv.exercise.wire import Reply
from vinv.messages.login import Csrf

# These frameworks mask the token in each page, and accept the cookie's own value as well.
_TAKES_THE_COOKIE = {"csrfmiddlewaretoken": "X-CSRFToken", "_xsrf": "X-XSRFToken"}
_HEADER_FOR_COOKIE = {"csrftoken": "X-CSRFToken", "xsrf-token": "X-XSRF-TOKEN"}
_NAMED_TAG = re.compile(
    r"""<(?:input|meta)\b[^<>]*?\bname=["']([\w.-]*(?:csrf|xsrf|authenticity)[\w.-]*)["']""", re.I
)


def token_pattern(field: str) -> str:
    """Matches the tag or JSON member called `field`. Its group is the token."""
    name = re.escape(field)
    in_tag = rf"""<(?=[^<>]*\bname=["']{name}["'])[^<>]*\b(?:value|content)=["']"""
    return rf"""(?:{in_tag}|"{name}":\s*")([^"']+)"""


def read_token(csrf: Csrf, reply: Reply) -> str:
    if csrf.cookie or csrf.field.encode() not in reply.body:
        return ""
    found = re.search(token_pattern(csrf.field), reply.text)
    return html.unescape(found[1]) if found else ""


def current_token(csrf: Csrf, session: Session) -> str:
    return unquote(session.cookies.get(csrf.cookie, "")) if csrf.cookie else session.csrf_token


def recognise(reply: Reply, session: Session, page: str | None) -> Csrf | None:
    """How the app guards against forgery, if this answer shows it. `page` is where it was read."""
    field = _field_in(reply) if page else ""
    names = [name for name in session.cookies if words.CSRF.search(name) and "refresh" not in name]
    cookie = names[0] if names else ""
    if not field and not cookie:
        return None
    pages = (page,) if page else ()
    header = _TAKES_THE_COOKIE.get(field) or _HEADER_FOR_COOKIE.get(cookie.lower(), "X-CSRF-Token")
    from_page = Csrf(pages, header, field)
    if field and field not in _TAKES_THE_COOKIE:
        token = read_token(from_page, reply)
        if token != unquote(session.cookies.get(cookie, "")) or not token:
            return from_page if token else None
    return Csrf(pages, header, field, cookie)


def was_refused(reply: Reply) -> bool:
    """Whether the app turned a write away for its token, before acting on it."""
    return reply.status in (400, 401, 403, 419) and bool(words.CSRF.search(reply.text[:4000]))


def _field_in(reply: Reply) -> str:
    if reply.media_type == "text/html":
        found = _NAMED_TAG.search(reply.text) if words.CSRF.search(reply.text) else None
        return found[1] if found else ""
    if len(reply.body) < 500 and isinstance(body := reply.json, dict) and len(body) <= 3:
        return next((key for key in body if words.CSRF.match(key.lstrip("_"))), "")
    return ""
