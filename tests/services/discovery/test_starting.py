"""Plans are only as good as the servers that they start."""

import base64
import sysconfig
import venv
from pathlib import Path

import pytest

from tests.services.discovery.support import MANAGE, served, write

AIOHTTP = """
from aiohttp import web
async def index(request): return web.Response(text="hello")
async def make():
    app = web.Application()
    app.router.add_get("/", index)
    return app
"""
TORNADO = """
import asyncio, tornado.web
class Index(tornado.web.RequestHandler):
    def get(self): self.write("hello")
async def main():
    tornado.web.Application([("/", Index)]).listen(0, "127.0.0.1")
    await asyncio.Event().wait()
if __name__ == "__main__":
    asyncio.run(main())
"""
WSGI = """
def application(environ, start_response):
    start_response("200 OK", [])
    return [b"hello"]
"""
ASGI = """
async def app(scope, receive, send):
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"hello"})
"""
SET_UP_IN_MAIN = """
from pathlib import Path
from flask import Flask
app = Flask(__name__)
@app.route("/")
def index(): return Path("greeting").read_text()
def init_storage(): Path("greeting").write_text("hello")
if __name__ == "__main__":
    init_storage()
    app.run(debug=True)
"""
MODELS_ONLY = """
from flask import Flask
from flask_sqlalchemy import SQLAlchemy
app = Flask(__name__)
app.config["SQLALCHEMY_DATABASE_URI"] = "sqlite:///shop.db"
db = SQLAlchemy(app)
class Item(db.Model):
    id = db.Column(db.Integer, primary_key=True)
@app.route("/")
def index(): return "hello" + "!" * Item.query.count()
"""


@pytest.mark.parametrize(
    "source",
    [AIOHTTP, TORNADO, WSGI, SET_UP_IN_MAIN, MODELS_ONLY],
    ids=["aiohttp", "tornado", "wsgi", "set-up-in-main", "models-only"],
)
def test_it_serves(tmp_path, source):
    with served(tmp_path, {"server.py": source}) as get:
        assert get() == (200, "hello")


def test_a_missing_config_module_is_made_from_its_example(tmp_path):
    files = {"server.py": "from config import application", "config.example.py": WSGI}
    files["Procfile"] = "web: python -m gunicorn server:application"
    with served(tmp_path, files) as get:
        assert get() == (200, "hello")
    assert not (tmp_path / "config.py").exists()


def test_a_stdio_mcp_server_passes_its_handshake(tmp_path):
    source = "from mcp.server.mcpserver import MCPServer\nMCPServer('tools').run()"
    with served(tmp_path, {"tools.py": source}) as get:
        assert get.world.alive()


def test_an_environment_with_no_asgi_server_is_lent_one(tmp_path):
    venv.create(tmp_path / ".venv", symlinks=True)
    with served(tmp_path, {"server.py": ASGI}) as get:
        assert get() == (200, "hello")
    site = sysconfig.get_path("purelib", vars={"base": tmp_path / ".venv"})
    assert not list(Path(site).iterdir())


HARDENED_DJANGO = {
    "manage.py": MANAGE.format("config.settings.local"),
    "config/__init__.py": "",
    "config/settings/__init__.py": "",
    "config/settings/local.py": "from .base import *",
    "config/settings/base.py": """
        import os
        SECRET_KEY = os.environ["DJANGO_SECRET_KEY"]
        ALLOWED_HOSTS = ["shop.example.com"]
        SECURE_SSL_REDIRECT = RATELIMIT_ENABLE = True
        INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "people"]
        MIDDLEWARE = ["django.middleware.security.SecurityMiddleware"]
        ROOT_URLCONF = "config.urls"
        AUTH_USER_MODEL = "people.Person"
        STATIC_URL = "/static/"
        STORAGES = {"staticfiles": {
            "BACKEND": "django.contrib.staticfiles.storage.ManifestStaticFilesStorage"
        }}
        DATABASES = {"default": {
            "ENGINE": "django.db.backends.sqlite3", "NAME": os.path.join("/srv", "shop", "live")
        }}
    """,
    "config/urls.py": """
        import base64
        from django.conf import settings
        from django.contrib.auth import authenticate
        from django.contrib.staticfiles.storage import staticfiles_storage
        from django.core.mail import send_mail
        from django.http import HttpResponse
        from django.urls import path
        def who(request):
            assert not settings.RATELIMIT_ENABLE
            name, password = base64.b64decode(request.headers["Login"]).decode().split(":")
            user = authenticate(username=name, password=password)
            send_mail("Hello", staticfiles_storage.url("logo.png"), None, [user.email])
            return HttpResponse(f"{request.get_host()} {user.is_superuser}")
        urlpatterns = [path("", who)]
    """,
    "people/__init__.py": "",
    "people/migrations/__init__.py": "",
    "people/models.py": """
        from django.contrib.auth.models import AbstractUser
        from django.db import models
        class Team(models.Model):
            name = models.CharField(max_length=3)
        class Person(AbstractUser):
            username = None
            email = models.EmailField(unique=True)
            born = models.DateField()
            team = models.ForeignKey(Team, models.CASCADE)
            USERNAME_FIELD = "email"
            REQUIRED_FIELDS = ["born"]
    """,
}


def test_a_hardened_django_site_with_its_own_user_model_is_entered(tmp_path):
    with served(write(tmp_path, HARDENED_DJANGO), {}) as get:
        (admin,) = get.world.access.credentials
        login = base64.b64encode(f"{admin.username}:{admin.password}".encode()).decode()
        assert get("/", {"Login": login}) == (200, "127.0.0.1 True")
    assert [path.name for path in (tmp_path / "people/migrations").iterdir()] == ["__init__.py"]


def test_a_launchers_set_up_ends_where_its_own_gunicorn_would_start(tmp_path):
    launcher = """
    from gunicorn.app.base import BaseApplication
    from app import init_storage as init_db
    class Server(BaseApplication):
        def load_config(self): pass
    if __name__ == "__main__":
        init_db()
        Server().run()
    """
    files = {"app.py": SET_UP_IN_MAIN.partition("if __name__")[0], "run.py": launcher}
    with served(tmp_path, files) as get:
        assert get() == (200, "hello")
        assert not [limit for limit in get.world.limits if "failed step" in limit]
