from tests.services.support import make_repo, make_world
from tests.tracer.support import read_capture, write_files
from vinv.messages.plan import BackingStore
from vinv.messages.tracing import Logged, Span


def test_sqlite_statements_are_spans(run_everywhere):
    traced = run_everywhere("""
        import sqlite3
        def load():
            db = sqlite3.connect(":memory:")
            db.execute("CREATE TABLE t (a)")
            db.cursor().executemany("INSERT INTO t VALUES (?)", [(1,), (2,)])
            print(db.execute("SELECT a FROM t WHERE a > 1").fetchall())
            try:
                db.execute("SELECT nothing")
            except sqlite3.OperationalError:
                db.close()
        load()
    """)
    assert traced.process.stdout == "[(2,)]\n"
    assert [(span.text, span.line, span.failed) for span in traced.all(Span)] == [
        ("CREATE TABLE t (a)", 4, False),
        ("INSERT INTO t VALUES (?)", 5, False),
        ("SELECT a FROM t WHERE a > ?", 6, False),
        ("SELECT nothing", 8, True),
    ]
    assert {span.call for span in traced.all(Span)} == {traced.of("load")[0].record["id"]}


def test_each_statement_of_an_orm_is_one_span(run_source):
    traced = run_source("""
        import asyncio, aiosqlite, django.conf, django.db, sqlalchemy, sqlalchemy.ext.asyncio
        async def query():
            engine = sqlalchemy.ext.asyncio.create_async_engine("sqlite+aiosqlite://")
            async with engine.connect() as connection:
                await connection.execute(sqlalchemy.text("SELECT :a AS in_greenlet"), {"a": 1})
            await engine.dispose()
            async with aiosqlite.connect(":memory:") as db:
                await db.execute("SELECT 2 AS in_thread")
        asyncio.run(query())
        database = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
        django.conf.settings.configure(DATABASES={"default": database})
        django.db.connection.cursor().execute("SELECT %s AS in_django", [3])
    """)
    assert [(span.text, span.line) for span in traced.all(Span) if " AS in_" in span.text] == [
        ("SELECT ? AS in_greenlet", 5),
        ("SELECT ? AS in_thread", 8),
        ("SELECT ? AS in_django", 12),
    ]


def test_postgres_drivers_statements_are_spans(tmp_path):
    repo = make_repo(tmp_path)
    source = """
        import asyncio, os, sys, asyncpg, psycopg
        url = os.environ["DATABASE_URL"]
        psycopg.connect(url).execute("SELECT %s AS plain", [1])
        async def query():
            await (await psycopg.AsyncConnection.connect(url)).execute("SELECT 2 AS awaited")
            await (await asyncpg.connect(url)).fetchval("SELECT $1::int AS by_asyncpg", 3)
        asyncio.run(query())
        os.execv(sys.executable, [sys.executable, "errands.py", sys.argv[1]])
    """
    write_files(repo, {"queries.py": source})
    plan = {
        "env": {"DATABASE_URL": "postgresql://shop:shop@db/orders"},
        "stores": (
            BackingStore("postgres", "db", 5432, "shop", "shop", "orders", ("DATABASE_URL",)),
        ),
        "command": ("{python}", "queries.py", "{port}"),
    }
    spool_dir = repo / ".vinv/spool/capture"
    spool_dir.mkdir(parents=True)
    with make_world(repo, traced=True, **plan) as world:
        world.start()
    assert [span.text for span in read_capture(spool_dir).all(Span)] == [
        *("SELECT ? AS plain", "SELECT ? AS awaited", "SELECT ?::int AS by_asyncpg")
    ]


def test_outbound_calls_are_spans(run_source, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    traced = run_source("""
        import asyncio, http.server, threading, urllib.request, aiohttp, httpx2, requests
        server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/main.py?key=1"
        urllib.request.urlopen(url).read()
        requests.get(url)
        httpx2.get(url)
        async def fetch():
            async with httpx2.AsyncClient() as client, aiohttp.ClientSession() as session:
                await client.get(url)
                await (await session.get(url)).read()
        asyncio.run(fetch())
        print(url)
    """)
    text = f"GET {traced.process.stdout.partition('?')[0]}"
    spans = [(span.kind, span.text, span.line) for span in traced.all(Span)]
    assert spans == [("http", text, line) for line in (5, 6, 7, 10, 11)]


def test_log_records_are_tied_to_their_run(run_everywhere):
    traced = run_everywhere("""
        import logging
        from _vinv_probe import runs
        logging.basicConfig(level="INFO", format="%(funcName)s:%(lineno)d %(message)s")
        def handler():
            logging.getLogger("shop").info("sold %d of %s", 2, "tea")
            try:
                {}["k"]
            except KeyError:
                logging.exception("lost")
        run = runs.begin("GET")
        handler()
        run.end(False)
    """)
    assert traced.process.stderr.startswith("handler:5 sold 2 of tea\nhandler:9 lost\n")
    sold, lost = traced.all(Logged)
    assert (sold.run, sold.level, sold.logger, sold.message) == (1, 20, "shop", "sold 2 of tea")
    assert (lost.error.exception, lost.error.frames[-1].line) == ("KeyError", 7)
