"""Made-up values, of the right type, for settings that an app needs and nobody gave."""

import base64
import hmac
import json
import re
import secrets
from dataclasses import dataclass

from vinv.services.discovery.addresses import LOOPBACK, PORTS
from vinv.services.discovery.values import Read

ADMIN_EMAIL = "vinv-admin@example.com"
SECRET_NAME = re.compile(r"SECRET|PASS(WORD|WD|PHRASE)?(_|$)|_PWD$|TOKEN$|KEY$|SALT|PEPPER", re.I)
# Of the variables that the code can be given None for, those it is unlikely to work without.
VITAL_NAME = re.compile(
    r"SECRET|SALT|(API|JWT|SIGNING|CRYPTION|FERNET)_KEY|ALGORITHM|EXPIRE|ADMIN|SUPERUSER"
    r"|POSTGRES|MONGO|(^|_)(DB|DATABASE)_"
)
_PLACEHOLDER = re.compile(
    r".*(change|replace|fill)[-_ ]?(this|me|it|in).*|<.*>|(your|insert|put|enter)[-_ ].*"
    r"|.*[-_ ]here|x{3,}|todo|\.\.\.|!!!.*",
    re.I,
)
_SALT = secrets.token_bytes(32)  # never stored, so values last as long as this process
_SERVER_WORDS = {
    "postgres": "POSTGRES|^PG|(^|_)(DB|DATABASE|SQL|RDS)(_|$)",
    "redis": "REDIS|CACHE|BROKER|RESULT_BACKEND",
    "smtp": "SMTP|MAIL",
}
_BY_NAME = (
    (r"DOCKER", "no"),
    (r"(ALGORITHM|_ALG)$", "HS256"),
    (r"ALLOWED_HOSTS$", "*"),
    (r"ORIGINS?$", "http://localhost"),
    (r"(^|_)(ENV|ENVIRONMENT)$", "development"),
    (r"LOG_?LEVEL$", "INFO"),
    (r"(^|_)DEBUG$", "False"),
    (r"REGION(_NAME)?$", "us-east-1"),
    (r"TIME_?ZONE$", "UTC"),
    (r"EXPIR|MINUTES|SECONDS|HOURS|DAYS|TIMEOUT|(^|_)TTL", "60"),
    (r"(HOST|HOSTNAME|SERVER)$", LOOPBACK),
    (r"EMAIL$|_FROM$|SENDER$|SUPERUSER$", ADMIN_EMAIL),
    (r"BUCKET(_NAME)?$|(USER|USERNAME|_DB|DB_NAME|DATABASE_NAME)$", "vinv"),
    (r"(URL|URI|ENDPOINT)$", "http://service.invalid"),
    (r"_(DIR|PATH|FOLDER|ROOT)$", "{root}"),
)


@dataclass(frozen=True)
class Inventor:
    database_url: str  # in the dialect that the project's drivers speak
    needs_fernet: bool

    def value(self, asked: Read) -> str | None:
        """None when neither the name nor the type suggests anything."""
        name, hint = asked.name.upper(), asked.hint
        if choice := re.search(r"Literal\['([^']*)'", hint):
            return choice[1]
        if hint == "bool":
            return "false"
        server = next((k for k, words in _SERVER_WORDS.items() if re.search(words, name)), "")
        if name.endswith("PORT"):
            return str(PORTS.get(server, 8000))
        if re.match(r"(Positive|NonNegative)?(int|float)\b", hint, re.I):
            return "0" if server == "redis" else "60"
        if re.match(r"(list|set|tuple|dict)\[", hint, re.I):
            return "{}" if hint[0] in "dD" else json.dumps(["*"] if "HOSTS" in name else [])
        return self._address(name, hint, server) or self._text(name, hint)

    def key(self, name: str) -> str:
        if self.needs_fernet and re.search(r"(FERNET|CRYPT).*KEY", name):
            return base64.urlsafe_b64encode(_digest(name)).decode()
        return secret(name)

    def _address(self, name: str, hint: str, server: str) -> str | None:
        if not re.search(r"(URL|URI|DSN|BACKEND)$", name) and "Dsn" not in hint:
            return None
        if "MONGO" in name or "Mongo" in hint:
            return "mongodb://localhost/vinv"
        if server == "redis" or "Redis" in hint:
            return f"redis://{LOOPBACK}:6379/0"
        if server == "smtp":
            return f"smtp://{LOOPBACK}:2525" if name.endswith("EMAIL_URL") else None
        is_database = server == "postgres" or "Postgres" in hint
        return self.database_url if is_database and not name.endswith("BACKEND") else None

    def _text(self, name: str, hint: str) -> str | None:
        if "EmailStr" in hint:
            return ADMIN_EMAIL
        if "Url" in hint:
            return "http://service.invalid"
        if SECRET_NAME.search(name):
            return self.key(name)
        return next((value for pattern, value in _BY_NAME if re.search(pattern, name)), None)


def secret(name: str) -> str:
    """A password meets the usual rules and length limits; a key is 64 hex digits."""
    digits = _digest(name).hex()
    return f"Vv7-{digits[:20]}" if re.search("PASS|PWD", name, re.I) else digits


def is_placeholder(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name) and _PLACEHOLDER.fullmatch(value[:200]))


def _digest(name: str) -> bytes:
    return hmac.digest(_SALT, name.encode(), "sha256")
