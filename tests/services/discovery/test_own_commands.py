import pytest

from tests.services.discovery.support import (
    FASTAPI,
    FLASK,
    MANAGE,
    line,
    plan,
    served,
    steps,
    write,
)
from vinv.services.discovery.programs import offers
from vinv.services.discovery.repo import TOP, Repo

PROJECT = '[project]\nname = "post"\n[project.scripts]\npostctl = "post.cli:main"'
CLICK = """
import click
@click.group()
def main(): pass
"""


def package(cli, app=FASTAPI):
    return {
        "pyproject.toml": PROJECT,
        "post/__init__.py": "",
        "post/app.py": app,
        "post/cli.py": cli,
    }


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            {
                "post/cli.py": CLICK
                + "from post import people\nmain.add_command(people.group, 'users')\n"
                + "@main.command()\n@click.argument('file')\ndef load_all(file): pass\n"
                + "@main.group()\n@click.argument('site')\ndef site(site): pass\n"
                + "@site.command()\ndef wipe(): pass",
                "post/people.py": "import click\n@click.group()\ndef group(): pass\n"
                + "@group.command('new')\n@click.option('-n', '--name', prompt=True)\n"
                + "@click.option('--admin/--no-admin')\ndef add(name, admin): pass",
            },
            ["users new --name! --admin?", "load-all file!"],
        ),
        (
            {
                "post/cli.py": """
                import typer
                app, db = typer.Typer(), typer.Typer()
                app.add_typer(db, name="db")
                @db.command()
                def upgrade(ctx: typer.Context, to: str = "head", dry_run: bool = False): pass
                @app.command()
                def add_user(name: str, pwd: Annotated[str, typer.Option("-p")]): pass
                def main(): app()
                """
            },
            ["db upgrade --to --dry-run?", "add-user name! -p!"],
        ),
        (
            {
                "post/cli.py": """
                def main():
                    commands = parser.add_subparsers()
                    sub = commands.add_parser("serve")
                    sub.add_argument("-p", "--port")
                    sub = commands.add_parser("db")
                    inner = sub.add_subparsers()
                    sub = inner.add_parser("load")
                    sub.add_argument("file")
                    sub.add_argument("--wipe", action="store_true")
                """
            },
            ["serve --port", "db load file! --wipe?"],
        ),
        (
            {
                "post/cli.py": "commands = parser.add_subparsers()\n"
                + "parser.add_argument('names', nargs='+')\ncommands.add_parser('migrate')"
            },
            [],
        ),
    ],
)
def test_subcommands_are_read_with_what_they_need(tmp_path, files, expected):
    def spelt(each):
        marks = (
            f"{p.flag or p.name}{'!' * p.required}{'?' * p.is_switch}" for p in each.parameters
        )
        return line([*each.words, *marks])

    repo = Repo(write(tmp_path, package("") | files))
    assert [spelt(offer.subcommand) for offer in offers(repo, TOP)] == expected


@pytest.mark.parametrize(
    "declared",
    [
        {"setup.py": 'setup(entry_points={"console_scripts": ["postctl = post.cli:main"]})'},
        {"setup.cfg": "[options.entry_points]\nconsole_scripts =\n  postctl = post.cli:main"},
    ],
)
def test_scripts_that_setuptools_installs_count(tmp_path, declared):
    files = {"post/cli.py": CLICK + "@main.command()\ndef seed(): pass", **declared}
    assert [offer.command for offer in offers(Repo(write(tmp_path, files)), TOP)] == [
        ("postctl", "seed")
    ]


@pytest.mark.parametrize(
    "app",
    ["", "from flask import Flask\ndef create_app(settings):\n    return Flask(__name__)"],
)
def test_an_app_that_only_a_subcommand_serves(tmp_path, app):
    cli = (
        CLICK
        + "import tornado.web\n@main.command()\ndef run(): send_mail()\n"
        + "@main.command()\n@click.option('--port')\ndef listen(port): make().listen(port)"
    )
    found = plan(tmp_path, package(cli, app), ["tornado"])
    assert (found.refusal, line(found.command[-3:])) == (None, "listen --port {port}")


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["populate", "drop_db", "set_db"], ["postctl set-db", "postctl populate"]),
        (["init", "uninstall"], ["postctl init"]),
    ],
)
def test_subcommands_prepare_it(tmp_path, names, expected):
    cli = CLICK + "".join(f"@main.command()\ndef {name}(): pass\n" for name in names)
    assert steps(plan(tmp_path, package(cli))) == expected


@pytest.mark.parametrize(
    ("name", "options", "given", "admin"),
    [
        ("add_user", "username password note", "--username vinvfirst --password *", False),
        ("add_user", "login pwd role", "--login vinvfirst --pwd * --role admin", True),
        (
            "init_data",
            "admin-email admin-pwd admin-home-dir profile",
            "--admin-email vinvfirst@example.com --admin-pwd * --admin-home-dir {root}",
            True,
        ),
    ],
)
def test_a_subcommand_makes_the_first_account(tmp_path, name, options, given, admin):
    decorators = "".join(f"@click.option('--{option}')\n" for option in options.split())
    found = plan(tmp_path, package(f"{CLICK}@main.command()\n{decorators}def {name}(): pass"))
    (account,), (step,) = found.credentials, found.prepare
    assert line(step.command).endswith(given.replace("*", account.password))
    assert account.admin == admin
    assert account.password not in f"{found.decisions} {step.shown}"


def test_another_systems_password_makes_no_account(tmp_path):
    cli = CLICK + "@main.command()\n@click.option('--password')\ndef init_db(password): pass"
    found = plan(tmp_path, package(cli))
    assert (found.credentials, steps(found)) == ((), ["postctl init-db"])


def test_the_account_is_there_when_the_app_serves(tmp_path):
    app = FLASK + (
        "import click, pathlib\n"
        "@app.cli.command()\n@click.argument('name')\n@click.password_option()\n"
        "def create_admin(name, password): pathlib.Path('admin').write_text(f'{name} {password}')\n"
        "@app.get('/admin')\ndef admin(): return pathlib.Path('admin').read_text()"
    )
    with served(tmp_path, {"app.py": app}) as get:
        (account,) = get.world.access.credentials
        assert get("/admin") == (200, f"{account.username} {account.password}")


def test_a_django_package_with_no_manage_py(tmp_path):
    files = {
        "pyproject.toml": PROJECT,
        "src/post/__init__.py": "",
        "src/post/cli.py": MANAGE.format("post.conf.local"),
        "src/post/wsgi.py": MANAGE.format("post.conf.live"),
        "src/post/conf/live.py": "",
        "src/post/conf/local.py": "SECRET_KEY = 'k'\nROOT_URLCONF = 'post.urls'",
        "src/post/urls.py": "from django.http import HttpResponse\nfrom django.urls import path\n"
        "urlpatterns = [path('', lambda request: HttpResponse('hello'))]",
    }
    files["src/post/conf/local.py"] += (
        "\nDATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3', 'NAME': 'db'}}"
    )
    with served(tmp_path, files) as get:
        assert get() == (200, "hello")


def test_of_several_scripts_the_one_that_serves_is_started_and_its_init_is_run(tmp_path):
    scripts = [f'post-{name} = "post.{name}:main"' for name in ("export", "init", "server")]
    files = {
        "pyproject.toml": "\n".join(('[project]\nname = "post"\n[project.scripts]', *scripts)),
        "post/__init__.py": "",
        "post/export.py": "from post.server import options\ndef main(): pass",
        "post/init.py": "def main(): pass",
        "post/server.py": "import waitress\ndef main(): waitress.serve(assemble())",
    }
    found = plan(tmp_path, files)
    assert line(found.command).endswith("post.server:main")
    assert steps(found) == ["post-init"]


@pytest.mark.parametrize(("function", "start"), [("main", "post.cli:main"), ("set_up", "--app")])
def test_an_app_whose_routes_are_added_by_main_is_started_through_it(tmp_path, function, start):
    cli = f"from post.app import app\ndef {function}():\n    app.register_blueprint(pages)"
    files = package(cli, app="from flask import Flask\napp = Flask(__name__)")
    assert start in plan(tmp_path, files).command
