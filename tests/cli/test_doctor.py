import json
import os
import subprocess

import pytest
from msgspec.structs import replace

from tests.cli.project import VINV
from tests.services.discovery.support import FASTAPI, FLASK, MANAGE, plans, write

SECRET = "canary-77c1e0"
REPO = {
    ".env": f"DATABASE_URL=postgresql://shop:{SECRET}@db/shop\nCACHE=redis://cache\nTOKEN={SECRET}",
    "api/requirements.txt": "",
    "api/main.py": FASTAPI,
    "api/alembic.ini": "",
    "api/alembic/versions/1.py": "",
    "api/seed.py": "",
    "old site/requirements.txt": "",
    "old site/app.py": FLASK + "import flask_sqlalchemy",
    "admin/requirements.txt": "",
    "admin/manage.py": MANAGE.format("settings"),
    "admin/settings.py": "INSTALLED_APPS = ['django.contrib.auth']",
}


@pytest.fixture
def repo(tmp_path):
    plans(tmp_path, REPO, ["psycopg", "redis"])
    return tmp_path


def vinv(root, *arguments, **env):
    command = [*VINV, *arguments, "-C", root]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **env})
    assert "Traceback" not in done.stderr
    assert SECRET not in done.stdout + done.stderr
    return done


def test_doctor_shows_each_decision_with_its_evidence_and_writes_nothing(repo):
    done = vinv(repo, "doctor", "--service", "api")
    assert done.returncode == 0
    for text in ("the app at api/main.py:2", "postgres at db:5432/shop", "DATABASE_URL in .env"):
        assert text in done.stdout
    assert "isolation" in done.stdout and "manage.py" not in done.stdout
    assert not (repo / ".vinv").exists()


def test_doctor_names_the_package_of_a_missing_server(repo):
    done = vinv(repo, "doctor", "--json", "--service", "api", PATH=str(repo))
    assert done.returncode == 2
    assert any("redis-server" in each["next_step"] for each in json.loads(done.stdout)["obstacles"])


def test_doctor_reports_bad_settings_beside_the_machine(repo):
    done = vinv(write(repo, {"vinv.toml": "budjet = 1"}), "doctor", "--json")
    diagnosis = json.loads(done.stdout)
    assert done.returncode == 2 and diagnosis["isolation"]
    assert diagnosis["obstacles"][0]["next_step"] == "Did you mean `budget`?"


def test_what_init_writes_gives_the_same_plans(repo):
    def drawn_up():
        return [replace(plan, decisions=()) for plan in plans(repo)]

    before = drawn_up()
    assert vinv(repo, "init").returncode == 0
    written = (repo / "vinv.toml").read_text()
    assert written.count("command =") == len(before) == 3
    assert SECRET not in written and str(repo) not in written
    assert drawn_up() == before


def test_init_keeps_existing_settings(repo):
    own = "budget = 5\n[services.admin]\nskip = true\n[services.api.env]\nMODE = 'x'\n"
    write(repo, {"vinv.toml": own})
    assert vinv(repo, "init").returncode == 2
    assert (repo / "vinv.toml").read_text() == own
    assert vinv(repo, "init", "--force").returncode == 0
    assert {plan.name: plan.env.get("MODE") for plan in plans(repo)} == {
        "api": "x",
        "old-site": None,
    }


def test_doctor_foresees_a_store_whose_driver_comes_with_another_package(tmp_path):
    files = {
        "main.py": FASTAPI + "import os\nos.environ['REDIS_URL']\n",
        "requirements.txt": "fastapi\ndjango-rq\n",
        ".env": "REDIS_URL=redis://cache:6379/1\n",
    }
    shown = vinv(write(tmp_path, files), "doctor").stdout
    assert "will build it" in shown and "redis at cache:6379" in shown
