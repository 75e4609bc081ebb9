"""URLs of databases and other servers."""

import re
from dataclasses import dataclass, replace
from urllib.parse import parse_qsl, quote, unquote, urlencode

SCHEMES = {
    "amqp": "amqp",
    "amqps": "amqp",
    "mariadb": "mysql",
    "mongodb": "mongodb",
    "mssql": "mssql",
    "mysql": "mysql",
    "oracle": "oracle",
    "pgsql": "postgres",
    "postgis": "postgres",
    "postgres": "postgres",
    "postgresql": "postgres",
    "psql": "postgres",
    "pyamqp": "amqp",
    "redis": "redis",
    "rediss": "redis",
    "smtp": "smtp",
    "smtps": "smtp",
    "sqlite": "sqlite",
}
PORTS = {
    "amqp": 5672,
    "mongodb": 27017,
    "mssql": 1433,
    "mysql": 3306,
    "oracle": 1521,
    "postgres": 5432,
    "redis": 6379,
    "smtp": 25,
    "sqlite": 0,
}
LOOPBACK = "127.0.0.1"
NOWHERE = "unreachable.invalid"
# Passwords are often left unescaped, which urllib takes for the end of the host.
_URL = re.compile(
    r"(?P<scheme>[a-z0-9_+]+)://(?:(?P<login>.*)@)?(?P<host>\[[\w:]*\]|[^/?:\s]*)"
    r"(?::(?P<port>[^/?\s]*))?(?P<path>/[^?]*)?(?:\?(?P<query>.*))?"
)


@dataclass(frozen=True)
class Address:
    scheme: str
    login: str = ""
    host: str = ""
    written_port: str = ""
    path: str = ""
    query: str = ""

    @classmethod
    def parse(cls, url: str) -> "Address | None":
        found = _URL.fullmatch(url)
        if not found or found["scheme"].partition("+")[0] not in SCHEMES:
            return None
        if url.endswith("://") and url != "redis://":  # a prefix to test for, but Redis takes it
            return None
        return cls(*(part or "" for part in found.groups()))

    @classmethod
    def of(cls, kind: str, host: str, port: str, user: str, password: str, name: str) -> "Address":
        login = f"{quote(user, safe='')}:{quote(password, safe='')}".rstrip(":")
        return cls(kind, login, "" if "/" in host else host, port, "/" + quote(name.lstrip("/")))

    @property
    def kind(self) -> str:
        return SCHEMES[self.scheme.partition("+")[0]]

    @property
    def port(self) -> int:
        valid = (
            re.fullmatch(r"[0-9]{1,5}", self.written_port) and 0 < int(self.written_port) < 65536
        )
        return int(self.written_port) if valid else PORTS[self.kind]

    @property
    def user(self) -> str:
        return unquote(self.login.partition(":")[0])

    @property
    def password(self) -> str:
        return unquote(self.login.partition(":")[2])

    @property
    def database(self) -> str:
        return unquote(self.path[1:])

    def without_tls(self) -> "Address":
        """Also drops options that would send the driver to another host or a socket."""
        scheme = re.sub(r"^(redis|smtp)s$|^(smtp)\+(tls|ssl)$", r"\1\2", self.scheme)
        pairs = parse_qsl(self.query, keep_blank_values=True)
        kept = [pair for pair in pairs if not re.match("ssl|tls|host|channel_binding", pair[0])]
        return replace(self, scheme=scheme, query=self.query if kept == pairs else urlencode(kept))

    def __str__(self) -> str:
        login = self.login and f"{self.login}@"
        port = self.written_port and f":{self.written_port}"
        return (
            f"{self.scheme}://{login}{self.host}{port}{self.path}{self.query and '?' + self.query}"
        )


def is_nearby(host: str) -> bool:
    """Loopback, or a bare name such as Compose gives: the jail can answer at those."""
    return host == LOOPBACK or bool(re.fullmatch(r"[A-Za-z][\w-]*", host))
