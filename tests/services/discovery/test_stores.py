import pytest

from tests.services.discovery.support import FASTAPI, MANAGE, plan

DRIVERS = ("psycopg2", "redis", "pymysql", "pymongo")
READS_URL = "import os\nengine = create_engine(os.environ['DATABASE_URL'])"


def app(settings, **others):
    return {"main.py": "import config" + FASTAPI, "config.py": settings, **others}


def stores(found):
    return [(s.kind, s.host, s.port, s.user, s.password, s.database) for s in found.stores]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            app(READS_URL, **{".env": "DATABASE_URL=postgresql+psycopg2://u:p%40#@db:6432/shop"}),
            ("postgres", "db", 6432, "u", "p@#", "shop"),
        ),
        (
            app("import os\nURL = os.getenv('X', 'postgres://u:p@localhost/shop')"),
            ("postgres", "localhost", 5432, "u", "p", "shop"),
        ),
        (
            app(
                "from os import getenv as g\nH = g('H', 'pg')\n"
                "URL = f'postgresql://u:{g(\"P\")}@{H}/x'",
                **{".env": "P=pw"},
            ),
            ("postgres", "pg", 5432, "u", "pw", "x"),
        ),
        (
            app("import psycopg2\ndb = psycopg2.connect(host='db', user='u', dbname='d')"),
            ("postgres", "db", 5432, "u", "", "d"),
        ),
        (
            app("", **{".env": "DB_HOST=db\nDB_USER=u\nDB_PASS=p\nDB_NAME=d"}),
            ("postgres", "db", 5432, "u", "p", "d"),
        ),
        (
            app("", **{"alembic.ini": "[alembic]\nsqlalchemy.url = postgresql://u:p@localhost/d"}),
            ("postgres", "localhost", 5432, "u", "p", "d"),
        ),
        (app("from redis import Redis\ncache = Redis()"), ("redis", "localhost", 6379, "", "", "")),
        (
            app("import os\nURL = os.environ.get('REDIS_URL') or 'redis://'"),
            ("redis", "127.0.0.1", 6379, "", "", ""),
        ),
        (
            app("", **{"config.yaml": "# old: redis://old\ncache:\n  url: redis://cache/1"}),
            ("redis", "cache", 6379, "", "", ""),
        ),
        (
            {"main.py": "import config" + FASTAPI, "config.example.py": "URL = 'redis://cache'"},
            ("redis", "cache", 6379, "", "", ""),
        ),
        (
            app("MAIL_SERVER = 'smtp.example.com'\nMAIL_PORT = 587"),
            ("smtp", "smtp.example.com", 587, "", "", ""),
        ),
        (
            {
                "manage.py": MANAGE.format("site.settings.local"),
                "site/settings/base.py": "DATABASES = {'default': {'ENGINE': 'backends.mysql'}}",
                "site/settings/production.py": "CACHE = 'redis://prod.example.com/0'",
                "site/settings/local.py": """
                    from .base import *
                    DATABASES["default"] = {
                        "ENGINE": "django.db.backends.postgresql",
                        "HOST": env("DB_HOST", default="db"), "NAME": "site", "USER": "u",
                    }
                """,
            },
            ("postgres", "db", 5432, "u", "", "site"),
        ),
    ],
)
def test_the_store_is_found(tmp_path, files, expected):
    assert stores(plan(tmp_path, files, DRIVERS)) == [expected]


def test_settings_that_are_not_in_effect_ask_for_nothing(tmp_path):
    settings = """
    import os
    class Development:
        URI = os.environ.get("DATABASE_URL", "").replace("postgres://", "x") or "sqlite:///" + here
    class Production:
        URI = "mysql://root@db/shop"
    if os.getenv("MODE") == "live":
        CACHE = "redis://cache"
    """
    files = app(settings, **{".env.example": "DATABASE_URL=mysql://root@db/shop"})
    found = plan(tmp_path, files, DRIVERS)
    assert (found.stores, found.refusal, found.env) == ((), None, {})


def test_no_production_address_is_left_anywhere_in_the_plan(tmp_path):
    env = """
    DATABASE_URL=postgresql://u:hunter2@main.prod.example.com/shop?sslmode=require
    REDIS_URL=rediss://:hunter2@10.1.2.3:6380/0?ssl_cert_reqs=none
    BROKER=amqps://u:hunter2@queue.prod.example.com/
    MYSQL_HOST=legacy.prod.example.com
    SMTP_HOST=mail.prod.example.com
    SMTP_TLS=true
    """
    found = plan(tmp_path, app(READS_URL, **{".env": env}), DRIVERS)
    assert found.env["DATABASE_URL"] == "postgresql://u:hunter2@127.0.0.1/shop"
    assert found.env["REDIS_URL"] == "redis://:hunter2@127.0.0.1:6380/0"
    assert found.env["SMTP_TLS"] == "false"
    assert found.env["DATABASE_URL"] in found.files[".env"]
    assert "prod.example" not in repr(found) and "10.1.2.3" not in repr(found)
    assert "hunter2" not in repr(found.decisions)
    assert {s.kind: s.variables for s in found.stores} == {
        "postgres": ("DATABASE_URL",),
        "redis": ("REDIS_URL",),
        "smtp": ("SMTP_HOST",),
    }


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("sqlite:///data/shop.db", "sqlite:///data/shop.db"),
        ("sqlite:////var/lib/shop.db", "sqlite:///{root}/vinv-shop.db"),
        ("sqlite:///../shop.db", "sqlite:///{root}/vinv-shop.db"),
        ("sqlite:///${PWD}/data/shop.db", "sqlite:///{root}/data/shop.db"),
    ],
)
def test_sqlite_files_stay_in_the_copy(tmp_path, written, expected):
    found = plan(tmp_path, app(READS_URL, **{".env": f"DATABASE_URL={written}"}))
    assert found.env["DATABASE_URL"] == expected


@pytest.mark.parametrize(("driver", "scheme"), [("psycopg2", "postgresql:"), ("none", "sqlite:")])
def test_a_missing_database_url_suits_the_installed_driver(tmp_path, driver, scheme):
    assert plan(tmp_path, app(READS_URL), [driver]).env["DATABASE_URL"].startswith(scheme)


def test_the_settings_in_a_refusal_lift_it(tmp_path):
    files = app(READS_URL, **{".env": "DATABASE_URL=mysql+pymysql://u:hunter2@localhost/shop"})
    refusal = plan(tmp_path, files, DRIVERS).refusal
    assert "needs MySQL" in refusal and "hunter2" not in refusal
    found = plan(tmp_path, {"vinv.toml": refusal.partition("vinv.toml:\n")[2]})
    assert found.refusal is None
    assert found.disposable == ("127.0.0.1:3307",)
    assert found.env["DATABASE_URL"] == "mysql+pymysql://root:x@127.0.0.1:3307/app"


def test_a_bucket_gets_a_local_endpoint_and_throwaway_keys(tmp_path):
    env = "S3_BUCKET=photos\nS3_ENDPOINT=https://s3.example.com\nAWS_SECRET_ACCESS_KEY=hunter2"
    found = plan(tmp_path, app("", **{".env": env}), ["boto3"])
    assert stores(found) == [("s3", "127.0.0.1", 9000, "", "", "photos")]
    assert found.env["S3_ENDPOINT"] == found.env["AWS_ENDPOINT_URL"] == "http://127.0.0.1:9000"
    assert "hunter2" not in repr(found)
