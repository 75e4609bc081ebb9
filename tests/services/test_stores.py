import signal
import socket
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.services.support import (
    BOTH_KINDS,
    AppError,
    call,
    eventually,
    make_repo,
    make_world,
    processes_of,
    scratch_of,
    serving,
)
from vinv.messages.errors import VinvError
from vinv.messages.plan import BackingStore, PrepareStep, ServicePlan
from vinv.services.stores import postgres
from vinv.services.stores.addresses import Addresses

PASSWORD = "canary-pw-41"


@pytest.fixture(params=BOTH_KINDS)
def tier(request, monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", request.param)
    return request.param


def errand(code):
    return (PrepareStep(("{python}", "-c", f"from errands import *; {code}")),)


def test_postgres_answers_as_expected_and_resets(tier, tmp_path):
    odd = 'o"dd\né'
    url = f"postgresql://shop:{PASSWORD}@db/orders?sslmode=require"
    stores = (
        BackingStore("postgres", "db", 5432, "shop", PASSWORD, "orders", ("DATABASE_URL",)),
        BackingStore("postgres", "db", 5432, odd, "", odd),
    )
    seed = errand("postgres('CREATE TABLE t (id serial); INSERT INTO t DEFAULT VALUES')")
    repo = make_repo(tmp_path)
    with serving(repo, env={"DATABASE_URL": url}, stores=stores, prepare=seed) as world:
        for driver, dsn in (("psycopg", None), ("psycopg2", url)):
            options = {"driver": driver, "dsn": dsn}
            added = call(world, "postgres", "INSERT INTO t DEFAULT VALUES RETURNING id", **options)
            assert added == [[2]]
            call(world, "postgres", "DROP TABLE t; CREATE ROLE extra", **options)
            world.reset()
        assert [odd] in call(world, "postgres", "SELECT datname FROM pg_database")
        assert call(world, "connect", ["db", 5432]) is None
    kept = [file for file in (repo / ".vinv").rglob("*") if file.is_file()]
    assert not any(PASSWORD.encode() in file.read_bytes() for file in kept)
    with serving(repo, env={"DATABASE_URL": url}, stores=stores[:1]) as world:
        assert call(world, "postgres", "SELECT to_regclass('t'), current_user") == [[None, "shop"]]


def test_a_postgres_that_is_killed_or_frozen_is_replaced(tmp_path):
    url = "postgresql://shop@db/orders"
    stores = (BackingStore("postgres", "db", 5432, "shop", "", "orders", ("DATABASE_URL",)),)
    with serving(make_repo(tmp_path), env={"DATABASE_URL": url}, stores=stores) as world:

        def strike(blow):
            servers = [each for each in processes_of(scratch_of(world)) if "-D" in each.cmdline()]
            min(servers, key=lambda each: len(each.parents())).send_signal(blow)

        strike(signal.SIGKILL)
        assert eventually(lambda: not world.alive())
        assert world.revive().server == "PostgreSQL"
        strike(signal.SIGSTOP)
        world.reset()
        assert call(world, "postgres", "SELECT 1") == [[1]]


@pytest.mark.parametrize("driver", ["psycopg", "psycopg2"])
def test_a_driver_never_reaches_a_server_that_the_plan_missed(tier, driver, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as own, serving(make_repo(tmp_path)) as world:
        dsn = f"host=127.0.0.1 port={own.getsockname()[1]} connect_timeout=2"
        with pytest.raises(AppError, match="OperationalError: vinv blocked this connection"):
            call(world, "postgres", "SELECT 1", driver=driver, dsn=dsn)
        own.setblocking(False)
        with pytest.raises(BlockingIOError):
            own.accept()


def test_redis_and_mail_answer_as_expected(tier, tmp_path):
    url = f"redis://:{PASSWORD}@cache:6379/2"
    stores = (
        BackingStore("redis", "cache", 6379, password=PASSWORD, variables=("REDIS_URL",)),
        BackingStore("smtp", "mail.invalid", 587),
    )
    seed = errand("redis('SET', 'visits', 10)")
    with serving(make_repo(tmp_path), env={"REDIS_URL": url}, stores=stores, prepare=seed) as world:
        for address in (None, url):
            assert call(world, "redis", "INCR", "visits", url=address) == 11
            call(world, "redis", "SAVE")
            world.reset()
        assert call(world, "mail", "mail.invalid", 587) == {}


def test_s3_has_its_bucket_and_resets(tmp_path):
    stores = (BackingStore("s3", "minio", 9000, database="media", variables=("S3_ENDPOINT",)),)
    env = {"S3_ENDPOINT": "http://minio:9000"}
    seed = errand("s3('put_object', dict(Bucket='media', Key='seed', Body='x'))")
    with serving(make_repo(tmp_path), env=env, stores=stores, prepare=seed) as world:
        call(world, "s3", "put_object", {"Bucket": "media", "Key": "upload", "Body": "x"})
        assert call(world, "s3", "list_objects_v2", {"Bucket": "media"}) == ["seed", "upload"]
        world.reset()
        assert call(world, "s3", "list_objects_v2", {"Bucket": "media"}) == ["seed"]


def test_a_server_declared_disposable_can_be_reached(tier, tmp_path):
    def answer():
        with own.accept()[0] as caller:
            caller.sendall(caller.recv(10).upper())

    with socket.create_server(("127.0.0.1", 0)) as own:
        threading.Thread(target=answer, daemon=True).start()
        host, port = own.getsockname()
        with serving(make_repo(tmp_path), disposable=(f"{host}:{port}",), traced=True) as world:
            assert call(world, "connect", [host, port], "ping") == "PING"


@pytest.mark.parametrize(
    ("kind", "package"), [("postgres", "postgresql"), ("redis", "redis-server")]
)
def test_a_missing_server_names_its_package(kind, package, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("VINV_ISOLATION", "shim")
    monkeypatch.setattr(postgres, "USUAL_FOLDERS", ())
    with pytest.raises(VinvError, match=f"`{package}`"):
        make_world(make_repo(tmp_path), stores=(BackingStore(kind, "db", 5000),)).start()


@given(
    host=st.from_regex(r"[a-z][a-z0-9.-]{0,12}", fullmatch=True),
    port=st.sampled_from(["", ":5432"]),
    rest=st.sampled_from(["", "/", "?a=1"]),
)
def test_repointing_changes_the_address_and_nothing_that_resembles_it(host, port, rest):
    store = BackingStore("postgres", host, 5432, variables=("URL", "HOST", "PORT"))
    addresses = Addresses(ServicePlan("api", (), stores=(store,)), isolated=False)
    to = addresses.servers["postgres"]
    env = {"URL": f"{host}://{host}:{host}@{host}{port}{rest}", "HOST": host, "PORT": "5432"}
    assert addresses.repoint({**env, "NAME": host}) == {
        "URL": f"{host}://{host}:{host}@127.0.0.1:{to}{rest}",
        "HOST": "127.0.0.1",
        "PORT": str(to),
        "NAME": host,
    }
