"""Change every setting that leads to a real server or file, so that no tier can reach one."""

import os
import re
from dataclasses import replace
from pathlib import Path

from vinv.services.discovery.addresses import LOOPBACK, NOWHERE, Address, is_nearby
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.evaluate import TRUE_WORDS

PROVIDED = ("postgres", "redis", "smtp")
HOST_VARIABLE = re.compile(r"(.*?)_*(HOST|HOSTNAME|SERVER|HOSTADDR)", re.I)
_KIND_WORDS = {
    "mysql": "MYSQL|MARIA",
    "mongodb": "MONGO",
    "postgres": "POSTGRES|(^|_)PG",
    "redis": "REDIS|VALKEY",
    "smtp": "SMTP|MAIL$",
    "database": "(^|_)(DB|DATABASE|SQL|RDS)(_|$)",
}
_TLS_SWITCH = re.compile(r"(.*?)_+(USE_)?(TLS|SSL|STARTTLS|SSL_TLS|SSL_REQUIRED?)", re.I)
_DATABASE_FILE = re.compile(r"[/~.].*\.(db|sqlite3?)")


def kind_of(prefix: str) -> str | None:
    """The kind of server that `REDIS` in `REDIS_HOST` stands for; `database` for any SQL one."""
    return next((k for k, words in _KIND_WORDS.items() if re.search(words, prefix.upper())), None)


def is_disposable(draft: Draft, host: str, port: int | None = None) -> bool:
    given = (each.rpartition(":") for each in draft.start.settings.disposable)
    return any(host == name and port in (None, int(number)) for name, _, number in given)


def repoint(draft: Draft) -> None:
    """Defaults in code are made explicit first, since only a variable can be changed."""
    for asked in draft.survey.reads.values():
        default = asked.default
        if asked.name not in draft.env and isinstance(default, str) and not asked.elsewhere:
            address = Address.parse(default)
            server = address.kind != "sqlite" if address else _server_prefix(asked.name)
            if default and (server or _safe_value(draft, asked.name, default) != default):
                draft.set(asked.name, default, asked.where)
    for name, value in list(draft.env.items()):
        safe = _safe_value(draft, name, value)
        if safe != value:
            draft.env[name] = safe
            draft.decide("env", f"{name} is repointed, away from the real one", draft.origins[name])
    _switch_off_tls(draft)


def _server_prefix(name: str) -> str | None:
    host = HOST_VARIABLE.fullmatch(name)
    return kind_of(host[1]) if host else None


def _safe_value(draft: Draft, name: str, value: str) -> str:
    if address := Address.parse(value):
        return str(_safe_address(draft, address))
    if _DATABASE_FILE.fullmatch(value):
        return _safe_path(draft, value)
    kind = _server_prefix(name)
    if kind is None or not value or is_disposable(draft, value):
        return value
    if kind in ("mysql", "mongodb"):
        return NOWHERE
    return value if is_nearby(value) else LOOPBACK


def _safe_address(draft: Draft, address: Address) -> Address:
    if address.kind == "sqlite":
        path = address.path[1:]
        return replace(address, path=f"/{_safe_path(draft, path)}") if path else address
    if is_disposable(draft, address.host, address.port):
        return address
    if address.kind not in PROVIDED:
        return replace(address, host=NOWHERE, written_port="")
    host = address.host if is_nearby(address.host) else LOOPBACK
    return replace(address.without_tls(), host=host)


def _safe_path(draft: Draft, written: str) -> str:
    """A SQLite file in the repo becomes the copy's; one outside becomes a new file in the copy."""
    if written.startswith("{root}"):
        return written
    inside = draft.repo.inside(draft.directory, os.path.expanduser(written))
    if inside is None:
        return f"{{root}}/vinv-{Path(written).name}"
    return f"{{root}}/{inside}" if written.startswith(("/", "~")) else written


def _switch_off_tls(draft: Draft) -> None:
    """The throwaway servers speak in the clear."""
    for name in {**draft.survey.reads, **draft.env}:
        asked, switch = draft.survey.reads.get(name), _TLS_SWITCH.fullmatch(name)
        if name.upper().endswith(("SSLMODE", "SSL_MODE")):
            draft.set(name, "disable", "vinv")
        elif switch and kind_of(switch[1]) and not draft.start.settings.disposable:
            default = str(asked.default).lower() if asked else "false"
            if draft.env.get(name, default).lower() not in TRUE_WORDS:
                continue
            if asked and asked.lacks_default and not asked.required:
                del draft.env[name]  # code that tests for presence would take "false" as on
            else:
                draft.set(name, "false", "vinv")
