"""The servers that a service expects: those that vinv provides, and those it must refuse."""

import re
from collections.abc import Iterator
from dataclasses import replace
from importlib.util import find_spec
from typing import Literal, cast

from vinv.messages.plan import BackingStore
from vinv.services.discovery.addresses import LOOPBACK, NOWHERE, PORTS, Address
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.environment import POSTGRES_DRIVERS
from vinv.services.discovery.repointing import HOST_VARIABLE, PROVIDED, is_disposable, kind_of
from vinv.services.discovery.throwaway import secret
from vinv.services.discovery.values import is_plain

S3_PORT = 9000
_DATABASES = {"mongodb": "MongoDB", "mssql": "SQL Server", "mysql": "MySQL", "oracle": "Oracle"}
_IMAGES = {"mongodb": "mongo", "mysql": "-e MYSQL_ROOT_PASSWORD=x -e MYSQL_DATABASE=app mysql"}
_DRIVERS = {
    "mongodb": ("pymongo",),
    "mssql": ("pymssql", "pyodbc"),
    "mysql": ("aiomysql", "asyncmy", "mysql", "mysqlclient", "pymysql"),
    "oracle": ("cx-oracle", "oracledb"),
    "postgres": POSTGRES_DRIVERS,
    # Before an environment is built, only the packages that bring the driver in are known.
    "redis": (
        "aioredis",
        "redis",
        "valkey",
        "arq",
        "channels-redis",
        "django-redis",
        "django-rq",
        "flask-redis",
        "rq",
    ),
}
_ENGINES = {"postg": "postgres", "mysql": "mysql", "oracle": "oracle", "mongo": "mongodb"}
_CONFIG_SUFFIX = re.compile(r"\.(cfg|conf|ini|json|toml|ya?ml)$")
_CONFIG_NAME = re.compile(r"(config/|instance/)?(config|settings|default|dev|development|local)")
_URL_IN_FILE = re.compile(r"""^[^#;\n]*?[\s"'=]([a-z][\w+]*://[^\s"']+)""", re.M)

Found = tuple[Address, str]  # with its evidence


def find_stores(draft: Draft) -> tuple[tuple[BackingStore, ...], str | None]:
    """The stores to provide, and the refusal if the app's database is not one of them."""
    found = _addresses(draft)
    stores: dict[tuple[object, ...], BackingStore] = {}
    lacking = []
    for address, evidence in found:
        if is_disposable(draft, address.host, address.port):
            choice = f"your disposable {address.kind} at {address.host}:{address.port}"
            draft.decide("store", choice, evidence)
        elif address.kind in PROVIDED:
            store = _store(draft, address)
            key = (store.kind, store.host, store.port, store.user, store.database)
            if stores.setdefault(key, store) is store:
                name = f"/{store.database}" if store.database else ""
                draft.decide("store", f"{store.kind} at {store.host}:{store.port}{name}", evidence)
        elif address.kind != "sqlite":
            lacking.append((address, evidence))
    has_database = any(address.kind in ("postgres", "sqlite") for address, _ in found)
    fatal = [each for each in lacking if each[0].kind in _DATABASES]
    if fatal and not has_database and not draft.start.settings.disposable:
        return (), _refusal(draft, *fatal[0])
    for address, evidence in {a.kind: (a, e) for a, e in reversed(lacking)}.values():
        draft.decide("store", f"no {address.kind}: connections to it will be refused", evidence)
    return (*stores.values(), *_buckets(draft)), None


def _addresses(draft: Draft) -> list[Found]:
    written = ((Address.parse(url.value), url.where) for url in draft.survey.urls)
    in_code = [(each, where) for each, where in written if each and _has_driver(draft, each)]
    if databases := list(_django_databases(draft)):
        # Whatever DATABASES ends up as is the truth; earlier values were overwritten.
        in_code = databases + [each for each in in_code if each[0].kind in ("redis", "mongodb")]
    found = [*in_code, *_alembic_url(draft, in_code)]
    kinds = {address.kind for address, _ in found}
    for address, evidence in [
        *_url_variables(draft),
        *_config_files(draft),
        *_split_settings(draft, kinds),
    ]:
        overruled = databases and address.kind not in ("redis", "smtp", "amqp")
        if _has_driver(draft, address) and not overruled:
            found.append((address, evidence))
    # Django's mail is kept in memory.
    return [each for each in found if not (databases and each[0].kind == "smtp")]


def _has_driver(draft: Draft, address: Address) -> bool:
    return address.kind not in _DRIVERS or draft.has(*_DRIVERS[address.kind])


def _django_databases(draft: Draft) -> Iterator[Found]:
    databases = draft.survey.settings.names.get("DATABASES")
    where = f"DATABASES in {draft.survey.files[0]}" if databases else ""
    for entry in databases.values() if isinstance(databases, dict) else ():
        if isinstance(entry, str) and (address := Address.parse(entry)):
            yield address, where
        elif isinstance(entry, dict) and isinstance(engine := entry.get("ENGINE"), str):
            kind = next((kind for word, kind in _ENGINES.items() if word in engine), "sqlite")
            parts = (entry.get(key) for key in ("HOST", "PORT", "USER", "PASSWORD", "NAME"))
            yield Address.of(kind, *(str(p) if p and is_plain(p) else "" for p in parts)), where


def _alembic_url(draft: Draft, in_code: list[Found]) -> Iterator[Found]:
    """Counts where `env.py` leaves it as it is, or where nothing else names a database."""
    file = draft.directory / "alembic.ini"
    address = Address.parse(draft.repo.ini(file, "alembic").get("sqlalchemy.url", ""))
    overridden = draft.mentions("set_main_option", '["sqlalchemy.url"]')
    if address and "%(" not in str(address) and not (overridden and in_code):
        yield address, str(file)


def _url_variables(draft: Draft) -> Iterator[Found]:
    for name, value in draft.env.items():
        if address := Address.parse(value):
            yield address, f"{name} in {draft.origins[name]}"


def _config_files(draft: Draft) -> Iterator[Found]:
    """Which file and section is in effect is unknown, so these never lead to a refusal."""
    named = (word.removeprefix("{root}/") for word in (*draft.start.command, *draft.env.values()))
    files = [draft.repo.inside(draft.directory, w) for w in named if _CONFIG_SUFFIX.search(w)]
    for file in (*draft.repo.files, *draft.repo.stand_ins):
        if file.is_relative_to(draft.directory) and _CONFIG_SUFFIX.search(file.name):
            usual = _CONFIG_NAME.fullmatch(str(file.relative_to(draft.directory).with_suffix("")))
            files += [file] if usual else []
    for file in filter(None, files):
        for url in _URL_IN_FILE.findall(draft.repo.text(file)):
            address = Address.parse(url)
            if address and address.kind in PROVIDED and not re.search("[$%{]", address.host):
                yield address, str(file)


def _split_settings(draft: Draft, kinds: set[str]) -> Iterator[Found]:
    """`POSTGRES_HOST`, `POSTGRES_PORT` and so on, where no address was seen built from them."""
    values = {name: mention.value for name, mention in draft.survey.constants.items()}
    values |= {
        n: str(r.default)
        for n, r in draft.survey.reads.items()
        if is_plain(r.default) and r.default
    }
    values = {name.upper(): value for name, value in (values | draft.env).items()}
    for name, host in values.items():
        named = HOST_VARIABLE.fullmatch(name)
        kind = named and kind_of(named[1])
        if kind == "database" and not kinds & {"sqlite", "postgres", *_DATABASES}:
            kind = next((k for k in ("postgres", "mysql") if draft.has(*_DRIVERS[k])), None)
        if named and kind in PORTS and kind not in kinds and re.fullmatch(r"[\w.-]+", host):
            stem = name.removesuffix(named[2])
            groups = (
                ["PORT"],
                ["USER", "USERNAME"],
                ["PASSWORD", "PASS"],
                ["DB", "NAME", "DATABASE"],
            )
            parts = (next((values[stem + e] for e in g if stem + e in values), "") for g in groups)
            yield Address.of(kind, host, *parts), f"{name} and the settings beside it"


def _store(draft: Draft, address: Address) -> BackingStore:
    kind = cast(Literal["postgres", "redis", "smtp"], address.kind)
    host, user, database = address.host or LOOPBACK, address.user, ""
    if kind == "postgres":
        user = user or draft.env.setdefault("PGUSER", "postgres")
        database = address.database or user
        if not address.host:  # libpq would look for a Unix socket
            draft.env["PGHOST"] = LOOPBACK
    variables = tuple(_variables(draft, replace(address, host=host)))
    return BackingStore(kind, host, address.port, user, address.password, database, variables)


def _variables(draft: Draft, address: Address) -> Iterator[str]:
    """The names in the environment that hold this server's URL, host or port."""
    for name, value in list(draft.env.items()):
        other, named = Address.parse(value), HOST_VARIABLE.fullmatch(name)
        if other and (other.kind, other.host, other.port) == (
            address.kind,
            address.host,
            address.port,
        ):
            yield name
        elif named and value == address.host:
            kind = kind_of(named[1])
            port = name.removesuffix(named[2]) + "PORT"
            if address.kind == ("postgres" if kind == "database" else kind):
                yield name
                if port in draft.env or port in draft.survey.reads or port == "PGPORT":
                    draft.env[port] = str(address.port)
                    yield port


def _buckets(draft: Draft) -> Iterator[BackingStore]:
    named = {n: r.default for n, r in draft.survey.reads.items() if not r.elsewhere}
    named |= {name: mention.value for name, mention in draft.survey.constants.items()} | draft.env
    buckets = {
        value: name
        for name, value in named.items()
        if re.search("BUCKET(_NAME)?$", name) and isinstance(value, str) and value
    }
    if not buckets or not draft.has("botocore", "boto3", "minio"):
        return
    if not find_spec("moto"):
        draft.decide("store", "no s3: install vinv's `s3` extra for one", min(buckets.values()))
        return
    endpoints = [
        n for n in {**named, "AWS_ENDPOINT_URL": ""} if re.search("(S3|AWS|MINIO).*ENDPOINT", n)
    ]
    for name in endpoints:
        bare = named.get(name) and "://" not in str(named[name])
        draft.env[name] = f"{'' if bare else 'http://'}{LOOPBACK}:{S3_PORT}"
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
        draft.env[name] = secret(name)
    draft.env.setdefault("AWS_DEFAULT_REGION", "us-east-1")
    for bucket, name in buckets.items():
        draft.decide("store", f"s3 at {LOOPBACK}:{S3_PORT}/{bucket}", name)
        yield BackingStore("s3", LOOPBACK, S3_PORT, database=bucket, variables=tuple(endpoints))


def _refusal(draft: Draft, address: Address, evidence: str) -> str:
    kind, port = address.kind, PORTS[address.kind]
    spare = f"{LOOPBACK}:{port + 1}"
    names = [name for name, value in draft.env.items() if NOWHERE in value]
    login = "root:x@" if kind == "mysql" else ""
    settings = [
        f'{name} = "{address.scheme}://{login}{spare}/app"'
        if "://" in draft.env[name]
        else f'{name} = "{LOOPBACK}"  # and its port, user and password'
        for name in names
    ]
    lines = [
        f"This service needs {_DATABASES[kind]} ({evidence}), which vinv cannot provide, "
        "and it will not use yours.",
        "Start one that may be wrecked:",
        f"  docker run --rm -p {spare}:{port} {_IMAGES.get(kind, 'IMAGE')}",
        "Then name it in vinv.toml:",
        f"  [services.{draft.start.name}]",
        f'  disposable = ["{spare}"]',
        f"  [services.{draft.start.name}.env]",
        *(f"  {line}" for line in settings or ["# the variables that point the app at it"]),
    ]
    return "\n".join(lines)
