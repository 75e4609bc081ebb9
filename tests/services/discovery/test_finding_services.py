import pytest

from tests.services.discovery.support import FASTAPI, FLASK, MANAGE, line, plan, plans, write
from vinv.messages.errors import VinvError

FACTORY = """
from flask import Flask
def build(config=None):
    site = Flask(__name__)
    return site
"""


@pytest.mark.parametrize(
    ("files", "reference", "directory"),
    [
        ({"shop.py": FASTAPI.replace("app", "backend")}, "shop:backend", "."),
        ({"m.py": "import fastapi as f\napi: f.FastAPI = f.FastAPI()"}, "m:api", "."),
        (
            {"pyproject.toml": "", "src/shop/__init__.py": "", "src/shop/web.py": FASTAPI},
            "shop.web:app",
            ".",
        ),
        ({"app/main.py": "from app.db import x" + FASTAPI, "app/db.py": ""}, "app.main:app", "."),
        ({"app/main.py": "from .db import x" + FASTAPI, "app/db.py": ""}, "app.main:app", "."),
        (
            {"api/__init__.py": "", "api/main.py": "import db" + FASTAPI, "api/db.py": ""},
            "main:app",
            "api",
        ),
        ({"site/__init__.py": FACTORY}, "site:build", "."),
        (
            {"site/__init__.py": FACTORY, "wsgi.py": "from site import build\nweb = build('dev')"},
            "wsgi:web",
            ".",
        ),
        ({"blog/__init__.py": FLASK, "run.py": "from blog import app"}, "run:app", "."),
        (
            {
                "base.py": "from fastapi import FastAPI\nclass Service(FastAPI): pass",
                "shop.py": "from base import Service\nshop = Service()",
            },
            "shop:shop",
            ".",
        ),
        (
            {"main.py": FASTAPI + "outer = SentryAsgiMiddleware(app)"},
            "main:outer",
            ".",
        ),
        (
            {
                "main.py": FASTAPI + "from admin import app as admin\napp.mount('/a', admin)",
                "admin.py": FASTAPI,
            },
            "main:app",
            ".",
        ),
        (
            {"web.py": FASTAPI, "tests/app.py": FASTAPI, "examples/main.py": FASTAPI},
            "web:app",
            ".",
        ),
        (
            {"web.py": FLASK, "filters.py": "from flask import Flask\napp = Flask('x')"},
            "web:app",
            ".",
        ),
        (
            {"a.py": FASTAPI, "b.py": FASTAPI, "Procfile": "web: gunicorn -k uvicorn.W b:app"},
            "b:app",
            ".",
        ),
        (
            {
                "old.py": FASTAPI,
                "new.py": FASTAPI,
                "Dockerfile": 'FROM python\nCMD ["sh", "/code/serve.sh"]',
                "serve.sh": "set -e\nexec uv run uvicorn \\\n new:app --reload # comment",
            },
            "new:app",
            ".",
        ),
        ({"a.py": FLASK, "b.py": FLASK, ".flaskenv": "FLASK_APP=b.py"}, "b:app", "."),
        (
            {"main.py": FASTAPI + "type A = int\ndef f[T](x):\n  return f'{x['a']}'\nt'{1}'"},
            "main:app",
            ".",
        ),
    ],
)
def test_the_app_is_found(tmp_path, files, reference, directory):
    found = plan(tmp_path, files)
    assert reference in found.command
    assert found.directory == directory
    assert "--reload" not in found.command


def test_a_src_layout_is_imported_from_the_copy(tmp_path):
    files = {"pyproject.toml": "", "src/shop/__init__.py": FASTAPI}
    assert plan(tmp_path, files).import_paths[0] == "src"


def test_an_app_imported_from_an_installed_package(tmp_path):
    write(tmp_path, {".venv/lib/python3.12/site-packages/wiki/core.py": FLASK})
    write(tmp_path, {".venv/pyvenv.cfg": "", ".venv/bin/python": ""})
    write(tmp_path, {".venv/lib/python3.12/site-packages/flask/app.py": ""})
    found = plan(tmp_path, {"app.py": "from wiki import app"})
    assert (found.framework, found.env["FLASK_APP"]) == ("flask", "app:app")


def test_a_factory_with_unknown_arguments_is_refused(tmp_path):
    found = plan(tmp_path, {"site.py": FACTORY.replace("=None", "")})
    assert "`build` (site.py:2) needs arguments" in found.refusal


MONOREPO = {
    "services/orders/requirements.txt": "fastapi",
    "services/orders/main.py": FASTAPI,
    "services/site/requirements.txt": "django",
    "services/site/manage.py": MANAGE.format("settings"),
    "services/site/settings.py": "",
    "frontend/package.json": '{"scripts": {"start": "vite"}, "dependencies": {"vue": "3"}}',
}


def test_each_service_of_a_monorepo_gets_a_plan(tmp_path):
    found = {each.name: (each.framework, each.directory) for each in plans(tmp_path, MONOREPO)}
    assert found == {"orders": ("fastapi", "services/orders"), "site": ("django", "services/site")}


def test_one_service_can_be_picked(tmp_path):
    assert plan(tmp_path, MONOREPO, only="Orders").name == "orders"
    with pytest.raises(VinvError, match="Did you mean `orders`"):
        plans(tmp_path, only="order")


def test_a_skipped_service_is_left_out(tmp_path):
    found = plan(tmp_path, {**MONOREPO, "vinv.toml": "[services.site]\nskip = true"})
    assert found.name == "orders"


def test_settings_for_an_unknown_service_name_the_nearest(tmp_path):
    with pytest.raises(VinvError, match="Did you mean `site`"):
        plans(tmp_path, {**MONOREPO, "vinv.toml": "[services.sight.env]\nA = 1"})


def test_a_command_takes_the_place_of_what_was_found_in_its_project(tmp_path):
    toml = """
    [services.api]
    directory = "services/orders"
    command = "poetry run uvicorn main:app\N{NO-BREAK SPACE}--reload --port 8000"
    """
    api, site = plans(tmp_path, {**MONOREPO, "vinv.toml": toml})
    assert line(api.command) == "{python} -m uvicorn main:app --port {port}"
    assert (api.framework, site.name) == ("fastapi", "site")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ('command = "migrate && serve"', "needs a shell"),
        ('command = "DEBUG=1 serve"', "needs a shell"),
        ('command = "serve \'x"', "cannot be split"),
        ('command = ""', "is empty"),
        ('directory = "../elsewhere"', "not a folder in the repo"),
    ],
)
def test_a_bad_setting_says_what_is_wrong(tmp_path, setting, message):
    with pytest.raises(VinvError, match=message):
        plans(tmp_path, {"main.py": FASTAPI, "vinv.toml": f"[services.api]\n{setting}"})


@pytest.mark.parametrize(
    ("files", "kind", "command"),
    [
        (
            {"tools.py": "from mcp.server import MCPServer\ns = MCPServer('x')\ns.run()"},
            "mcp",
            "{python} tools.py",
        ),
        (
            {
                "pyproject.toml": "[project.scripts]\ntidy = 'tidy:main'",
                "tidy.py": "def main(): pass",
            },
            "cli",
            "--call tidy:main --help",
        ),
        (
            {"package.json": '{"scripts": {"start": "node ."}, "dependencies": {"express": "5"}}'},
            "port",
            "npm start",
        ),
        ({"Procfile": "web: node server.js --port $PORT"}, "port", "node server.js --port {port}"),
    ],
)
def test_other_programs_get_their_kind(tmp_path, files, kind, command):
    found = plan(tmp_path, files, ["mcp"])
    assert found.kind == kind
    assert line(found.command).endswith(command)
    assert (found.python is None) == (kind == "port")


def test_a_repo_with_nothing_to_start_shows_how_to_name_a_service(tmp_path):
    with pytest.raises(VinvError, match=r"(?s)Found no service.*command ="):
        plans(tmp_path, {"library.py": "x = 1", "tests/test_app.py": FASTAPI})


def test_discovery_runs_none_of_the_code(tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    plan(tmp_path, {"main.py": trap + FASTAPI, "setup.py": trap, "sitecustomize.py": trap})
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("files", "name"),
    [
        ({"main.py": FASTAPI}, "app"),
        ({"shop/__init__.py": "", "shop/main.py": FASTAPI}, "shop"),
        ({"main.py": FASTAPI, "pyproject.toml": "project.name = 'Till'"}, "Till"),
        ({"manage.py": MANAGE.format("blog.settings")}, "blog"),
    ],
)
def test_a_service_is_named_by_what_is_in_the_repo(tmp_path, files, name):
    assert plan(tmp_path, files).name == name


def test_a_copy_of_the_framework_is_not_a_service_and_makes_apps(tmp_path):
    copy = "import tornado.web\nclass Bottle: pass\ndef run(s): s.listen(1)\nrun(None)"
    found = plan(
        tmp_path,
        {
            "pyproject.toml": "[project]\nname = 'shop'\ndependencies = ['jinja2']",
            "shop/_vendor/bottle.py": copy,
            "shop/_web.py": "from ._vendor.bottle import Bottle\napp = Bottle()\n@app.get('/')"
            "\ndef index(): pass",
            "shop/__init__.py": "from shop._vendor.bottle import Bottle\n"
            "def make_app(**options) -> Bottle: return configured(options)",
        },
        packages=["jinja2"],
    )
    assert (found.framework, found.command[-2]) == ("bottle", "shop:make_app()")
    assert found.python == str(tmp_path / ".venv/bin/python")


def test_an_annotation_does_not_make_a_second_service(tmp_path):
    factory = "from flask import Flask\nfrom web import app\ndef create_app() -> Flask: return app"
    assert "web:app" in plan(tmp_path, {"web.py": FLASK, "deps.py": factory}).command


@pytest.mark.parametrize("installed", [[], ["gunicorn"]])
def test_a_gunicorn_that_only_the_image_has_is_done_without(tmp_path, installed):
    files = {
        "Dockerfile": 'ENTRYPOINT ["gunicorn", "-w", "4"]\nCMD ["shop.run"]',
        "shop/run.py": "application = assemble()",
    }
    command = plan(tmp_path, files, packages=installed).command
    assert ("gunicorn" if installed else "shop.run:application") in command


def test_a_factory_is_preferred_to_a_script_that_fills_the_database(tmp_path):
    files = {"shop.py": FACTORY, "testdata.py": "from shop import build\napp = build()"}
    assert "shop:build" in line(plan(tmp_path, files).command)


def test_a_django_app_is_served_without_a_gunicorn_that_it_lacks(tmp_path):
    files = {
        "Procfile": "web: gunicorn shop.wsgi:application",
        "shop/wsgi.py": "application = get_wsgi_application()",
    }
    assert plan(tmp_path, files).command[-3:] == ("wsgi", "shop.wsgi:application", "{port}")


def test_an_example_is_one_service_even_if_its_folder_is_named_for_a_library(tmp_path):
    found = plan(
        tmp_path,
        {
            "examples/redis/main.py": "import uvicorn\nuvicorn.run('app.web:app')",
            "examples/redis/app/__init__.py": "",
            "examples/redis/app/db.py": "",
            "examples/redis/app/web.py": "from redis import Redis\nfrom app.db import x" + FASTAPI,
        },
    )
    assert found.directory == "examples/redis" and "app.web:app" in found.command
