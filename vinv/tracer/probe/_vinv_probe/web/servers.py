"""Put a stand-in between each server and its app, outside all of the app's middleware."""

from types import ModuleType
from typing import Any

from . import asgi, hooks, wsgi
from .objects import lineage

# Other workers take an ASGI, aiohttp or Tornado app through the same attribute.
_GUNICORN_WSGI_WORKERS = {
    "gunicorn.workers.sync.SyncWorker",
    "gunicorn.workers.gthread.ThreadWorker",
    "gunicorn.workers.base_async.AsyncWorker",
}


def _stand_in(owner: type, method: str, attribute: str, served: hooks.Function) -> None:
    def wrap(_: object, server: Any, *args: Any, **kwargs: Any) -> None:
        app = getattr(server, attribute)
        if app is not None:
            setattr(server, attribute, served(app))

    hooks.after(owner, method, wrap)


def patch_uvicorn(module: ModuleType) -> None:
    _stand_in(module.Config, "load", "loaded_app", asgi.serve)


def patch_hypercorn(module: ModuleType) -> None:
    _stand_in(module.ASGIWrapper, "__init__", "app", asgi.serve)
    _stand_in(module.WSGIWrapper, "__init__", "app", wsgi.Served)


def patch_daphne(module: ModuleType) -> None:
    _stand_in(module.Server, "__init__", "application", asgi.serve)


def patch_gunicorn(module: ModuleType) -> None:
    def wrap(_: object, worker: Any) -> None:
        if lineage(type(worker)) & _GUNICORN_WSGI_WORKERS:
            worker.wsgi = wsgi.Served(worker.wsgi)

    hooks.after(module.Worker, "load_wsgi", wrap)


def patch_gunicorn_asgi(module: ModuleType) -> None:
    _stand_in(module.ASGIWorker, "load_wsgi", "asgi", asgi.serve)


def patch_werkzeug(module: ModuleType) -> None:
    _stand_in(module.BaseWSGIServer, "__init__", "app", wsgi.Served)


def patch_waitress(module: ModuleType) -> None:
    _stand_in(module.BaseWSGIServer, "__init__", "application", wsgi.Served)


def patch_gevent(module: ModuleType) -> None:
    _stand_in(module.WSGIServer, "__init__", "application", wsgi.Served)


def patch_wsgiref(module: ModuleType) -> None:
    def make_wrapper(original: hooks.Function) -> hooks.Function:
        return lambda handler, application: original(handler, wsgi.Served(application))

    hooks.replace(module.BaseHandler, "run", make_wrapper)
