import pytest

from tests.services.discovery.support import FASTAPI, FLASK, MANAGE, plan, steps

ALEMBIC = {"alembic.ini": "[alembic]", "alembic/versions/1.py": ""}


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"main.py": FASTAPI, **ALEMBIC}, ["python -m alembic upgrade heads"]),
        ({"main.py": FASTAPI, "alembic.ini": "[alembic]"}, []),
        ({"main.py": FASTAPI, "bootstrap.py": "N = 9\ndef resample(x): draw(x)"}, []),
        ({"main.py": FASTAPI, "populate.py": "log = getLogger()\ndef fill(): log.info(1)"}, []),
        (
            {"app.py": FLASK, "migrations/env.py": "current_app", "migrations/versions/1.py": ""},
            ["python -m flask db upgrade heads"],
        ),
        (
            {
                "app.py": FLASK
                + "@app.cli.command()\ndef seed(): pass\n"
                + "@app.cli.command('create-db')\ndef make(): pass\n"
                + "@app.cli.command('drop-db')\ndef drop(): pass\n"
                + "@app.cli.command()\n@click.argument('n')\ndef populate(n): pass\n"
            },
            ["python -m flask create-db", "python -m flask seed"],
        ),
        (
            {
                "main.py": FASTAPI,
                "scripts/prestart.sh": "python wait.py\npython /app/load_users.py --few > log",
                "wait.py": "",
                "load_users.py": "",
                "Procfile": "worker: python worker.py",
                "worker.py": "",
            },
            ["python load_users.py --few"],
        ),
        (
            {"main.py": FASTAPI, "init_db.py": "", "scripts/seed.py": "", "tests/seed.py": ""},
            ["python init_db.py", "python scripts/seed.py"],
        ),
        (
            {
                "manage.py": MANAGE.format("settings"),
                "settings.py": "",
                "entrypoint.sh": "./manage.py collectstatic\npython manage.py loaddata towns",
            },
            ["python manage.py migrate --noinput --run-syncdb", "python manage.py loaddata towns"],
        ),
    ],
)
def test_the_steps_are_found(tmp_path, files, expected):
    assert steps(plan(tmp_path, files)) == expected


def test_migrations_must_succeed_only_on_an_empty_server(tmp_path):
    files = {"main.py": FASTAPI, **ALEMBIC}
    assert not plan(tmp_path, files, ["psycopg"]).prepare[0].required
    assert plan(tmp_path, {".env": "URL=postgresql://db/x"}).prepare[0].required


def test_steps_in_the_settings_replace_those_found(tmp_path):
    toml = '[services.api]\nprepare = ["make tables", "-python seed.py"]'
    found = plan(tmp_path, {"main.py": FASTAPI, "vinv.toml": toml, **ALEMBIC})
    assert [(step.command, step.required) for step in found.prepare] == [
        (("make", "tables"), True),
        (("{python}", "seed.py"), False),
    ]


def test_a_secret_in_a_compose_command_is_never_shown(tmp_path):
    compose = "services:\n  seed:\n    build: .\n    command: python add_seed.py ${ADMIN_PASSWORD}"
    files = {"main.py": FASTAPI, "add_seed.py": "", "compose.yml": compose}
    found = plan(tmp_path, {**files, ".env": "ADMIN_PASSWORD=hunter2"})
    assert "hunter2" not in repr(found.decisions)


def test_steps_are_announced_without_the_launchers_around_them(tmp_path):
    settings = "INSTALLED_APPS = ['django.contrib.auth']\nROOT_URLCONF = 'urls'\n"
    found = plan(tmp_path, {"manage.py": MANAGE.format("settings"), "settings.py": settings})
    migrate, superuser = (step.shown for step in found.prepare)

    assert migrate.startswith("python manage.py migrate")
    assert "makes a superuser" in superuser


@pytest.mark.parametrize(
    ("location", "expected"),
    [
        ("%(here)s/changes", "python -m alembic -c {root}/post/alembic.ini upgrade heads"),
        ("post:changes", "python -m alembic -c {root}/post/alembic.ini upgrade heads"),
        ("changes", "sh -c 'cd {root}/post && python -m alembic -c {root}/post/alembic.ini"),
    ],
)
def test_alembic_is_found_inside_the_package(tmp_path, location, expected):
    files = {
        "main.py": FASTAPI,
        "post/alembic.ini": f"[alembic]\nscript_location = {location}",
        "post/changes/env.py": "",
        "post/changes/versions/1.py": "",
    }
    (step,) = steps(plan(tmp_path, files))
    assert step.startswith(expected)


def test_each_of_djangos_databases_is_migrated(tmp_path):
    settings = "DATABASES = {'default': {'NAME': 'a'}, 'queue': {'NAME': 'b'}}"
    found = plan(tmp_path, {"manage.py": MANAGE.format("settings"), "settings.py": settings})
    assert [step.split()[-1] for step in steps(found)] == ["--run-syncdb", "--database=queue"]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (
            "init_db(); Server(app).run()",
            ["python -m alembic upgrade heads", "vinv:main-block run"],
        ),
        ("init_logging(); Server(app).run()", ["python -m alembic upgrade heads"]),
        ("init_db(); asyncio.run(other())", ["python -m alembic upgrade heads"]),
    ],
)
def test_a_launcher_beside_the_app_sets_up_its_data(tmp_path, body, expected):
    launcher = f"from main import app\ndef go(): {body}\nif __name__ == '__main__': go()"
    assert steps(plan(tmp_path, {"main.py": FASTAPI, "run.py": launcher, **ALEMBIC})) == expected


def test_an_app_that_stamps_its_own_tables_is_not_migrated_first(tmp_path):
    main = FASTAPI + "def init_db(): command.stamp(ini, 'head')\n"
    main += "if __name__ == '__main__': init_db(); uvicorn.run(app)"
    assert steps(plan(tmp_path, {"main.py": main, **ALEMBIC})) == ["vinv:main-block main"]


def test_flask_migrates_folder_is_not_given_to_alembic(tmp_path):
    files = {
        "app.py": FLASK,
        "post/changes/alembic.ini": "[alembic]\nscript_location = .",
        "post/changes/env.py": "from flask import current_app",
        "post/changes/versions/1.py": "",
    }
    assert steps(plan(tmp_path, files)) == []
