"""What an identity holds. All of it stays in memory."""

import re
import secrets
import time
from dataclasses import dataclass, field
from email.utils import mktime_tz, parsedate_tz

from vinv.messages.case import ADMIN, OTHER_USER, USER, Json
from vinv.messages.plan import Credential

USERNAMES = {USER: "vinvuser", OTHER_USER: "vinvother", ADMIN: "vinvadmin"}
EMAIL_DOMAIN = "example.com"
PASSWORD_START = "Vq7!"  # one of each class of character that password rules ask for

_MAX_COOKIES = 50
_MAX_COOKIE_LENGTH = 4096


@dataclass(repr=False)
class Account:
    username: str
    password: str
    id: Json = None
    headers: dict[str, str] = field(default_factory=dict)
    email: str = ""

    @classmethod
    def fresh(cls, identity: str, suffix: str = "") -> "Account":
        return cls(USERNAMES[identity] + suffix, PASSWORD_START + secrets.token_hex(6))

    @classmethod
    def seeded(cls, credential: Credential) -> "Account":
        return cls(
            credential.username, credential.password, None, credential.headers, credential.email
        )

    def attribute(self, name: str) -> Json:
        if name == "email" and "@" not in self.username:
            return self.email or f"{self.username}@{EMAIL_DOMAIN}"
        if name == "id" and self.id is not None:
            return self.id
        return self.password if name == "password" else self.username


@dataclass(repr=False)
class Session:
    """One browser or API client. Cookies go to every path, Secure ones too: there is one host."""

    cookies: dict[str, str] = field(default_factory=dict)
    headers: dict[str, str] = field(default_factory=dict)
    query: dict[str, Json] = field(default_factory=dict)
    csrf_token: str = ""
    csrf_pages_tried: set[str] = field(default_factory=set)

    def copy(self) -> "Session":
        return Session(
            dict(self.cookies),
            dict(self.headers),
            dict(self.query),
            self.csrf_token,
            set(self.csrf_pages_tried),
        )

    def forget_csrf(self) -> None:
        self.csrf_token = ""
        self.csrf_pages_tried.clear()

    def store_cookie(self, header: str) -> None:
        pair, _, attributes = header.partition(";")
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not equals or len(pair) > _MAX_COOKIE_LENGTH:
            return
        self.cookies.pop(name, None)
        if value not in ("", '""') and not _expired(attributes):
            self.cookies[name] = value
        if len(self.cookies) > _MAX_COOKIES:
            del self.cookies[next(iter(self.cookies))]


def _expired(attributes: str) -> bool:
    if age := re.search(r"max-age=(-?\d{1,18})", attributes, re.I):
        return int(age[1]) <= 0
    expires = re.search(r"expires=([^;]+)", attributes, re.I)
    remaining = seconds_until(expires[1]) if expires else None
    return remaining is not None and remaining <= 0


def seconds_until(http_date: str) -> float | None:
    try:
        parsed = parsedate_tz(http_date)
        return None if parsed is None else mktime_tz(parsed) - time.time()
    except (ValueError, OverflowError):
        return None


class Vault:
    """The secrets seen so far, to keep them out of anything that is written down."""

    _MIN_LENGTH = 4  # anything shorter would match ordinary text
    _MAX_TOKENS = 200

    def __init__(self, lasting: list[str]) -> None:
        self._lasting = {secret for secret in lasting if len(secret) >= self._MIN_LENGTH}
        self._recent: dict[str, None] = {}

    def remember(self, secret: str) -> None:
        if len(secret) >= self._MIN_LENGTH:
            self._recent.pop(secret, None)
            self._recent[secret] = None
        if len(self._recent) > self._MAX_TOKENS:
            del self._recent[next(iter(self._recent))]

    def redact(self, text: str) -> str:
        found = [secret for secret in (*self._lasting, *self._recent) if secret in text]
        for secret in sorted(found, key=len, reverse=True):
            text = text.replace(secret, "<redacted>")
        return text
