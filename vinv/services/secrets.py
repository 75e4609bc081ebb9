"""The exact values that must never be stored or shown."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from urllib.parse import unquote

from dotenv.parser import parse_stream

from vinv.messages.plan import ServicePlan

REDACTED = "[redacted]"
SHORTEST_SECRET = 5
# Stock passwords hide nothing, and blanking them would garble field names and messages.
STOCK_WORDS = frozenset({"password", "secret", "postgres", "redis", "admin", "false", "token"})
_SECRET_NAME = re.compile(r"secret|pass(?:w|ph|$)|pwd|token$|key$|keys$|salt|credential|dsn", re.I)
_URL_PASSWORD = re.compile(r"://[^:/@\s]*:([^\s/]+)@")
_RANDOM_LOOKING = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=-]{20,}")


def find_secrets(plan: ServicePlan, env_files: Iterable[Path]) -> tuple[str, ...]:
    """Longest first, so that one which holds another is blanked whole."""
    found = {*_secrets_in(plan.env), *(store.password for store in plan.stores)}
    for account in plan.credentials:
        if account.guessed and account.password == account.username.partition("@")[0]:
            continue  # as with a stock word, to blank `manager` would only garble
        found |= {account.password, *(v.rpartition(" ")[2] for v in account.headers.values())}
    return secrets_in_files(env_files, plan.files.values(), found)


def secrets_in_files(
    env_files: Iterable[Path], more_texts: Iterable[str] = (), known: Iterable[str] = ()
) -> tuple[str, ...]:
    found = set(known)
    texts = [file.read_text("utf-8-sig", "replace") for file in env_files]
    for text in (*texts, *more_texts):
        pairs = parse_stream(io.StringIO(text))
        found.update(_secrets_in({p.key: p.value for p in pairs if p.key and p.value}))
    kept = (s for s in found if len(s) >= SHORTEST_SECRET and s.lower() not in STOCK_WORDS)
    return tuple(sorted(kept, key=lambda secret: (-len(secret), secret)))


def _secrets_in(variables: Mapping[str, str]) -> Iterator[str]:
    for name, value in variables.items():
        if _SECRET_NAME.search(name) or _RANDOM_LOOKING.fullmatch(value):
            yield value
        for password in _URL_PASSWORD.findall(value):
            yield from (password, unquote(password))


def redact(text: str, secrets: Iterable[str]) -> str:
    for secret in secrets:
        text = text.replace(secret, REDACTED)
    return _URL_PASSWORD.sub(lambda url: url[0].replace(f":{url[1]}@", f":{REDACTED}@"), text)
