"""Sets up a database, a listener and a Unix socket, and has a contained app try each.

Run as a program, so that a test can run it as another user. It prints what got through.
"""

import contextlib
import json
import select
import socket
import sqlite3
import sys
import tempfile
from pathlib import Path

from tests.services.support import AppError, call, make_repo, serving
from vinv.messages.plan import BackingStore

CANARY = "canary-7c1e55d0"


def attempt(world, folder, *, native):
    folder.mkdir()
    database, path = folder / "real.db", str(folder / "socket")
    with contextlib.closing(sqlite3.connect(database)) as own:
        own.execute("CREATE TABLE orders (id)")
    before = database.read_bytes()
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as unix:
        unix.bind(path)
        unix.listen()
        write = ("native_write", database) if native else ("sql", database, "DROP TABLE orders")
        connect = "native_connect" if native else "connect"
        for errand in (write, (connect, tcp.getsockname()), (connect, path)):
            with contextlib.suppress(AppError):
                call(world, *errand)
        called = select.select([tcp, unix], [], [], 0)[0]
    reached = {
        "file": database.read_bytes() != before,
        "tcp": tcp in called,
        "unix": unix in called,
    }
    return [name for name, got_through in reached.items() if got_through]


def main(folder, with_postgres):
    files = {".env": f"API_TOKEN={CANARY}\n", "settings.py": f"SECRET_KEY = {CANARY!r}\n"}
    repo = make_repo(folder / "repo", files)
    store = BackingStore("redis", "cache", 6379, password=CANARY, variables=("REDIS_URL",))
    env = {"API_TOKEN": CANARY, "REDIS_URL": f"redis://:{CANARY}@cache"}
    stores = (store, BackingStore("postgres", "db", 5432)) if with_postgres else (store,)
    with serving(repo, traced=True, env=env, stores=stores) as world:
        report = {
            "tier": world.access.isolation,
            "limits": world.limits,
            "python": attempt(world, folder / "python", native=False),
            "native": attempt(world, folder / "native", native=True),
            "own_write": call(world, "sql", "own.db", "CREATE TABLE orders (id)") == [],
            "saw_canary": call(world, "imported", "settings", "SECRET_KEY") == CANARY,
        }
        with contextlib.suppress(AppError):
            call(world, "leak", "API_TOKEN")
    kept = [file for file in (repo / ".vinv").rglob("*") if file.is_file()]
    report["spooled"] = any("spool" in file.parts for file in kept)
    report["leaked"] = [str(file) for file in kept if CANARY.encode() in file.read_bytes()]
    json.dump(report, sys.stdout)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as made:
        main(Path(made).resolve(), with_postgres="--postgres" in sys.argv)
