"""The half of the probe that knows web servers and frameworks.

Nothing else in this package is imported until the app imports a module named below.
"""

import importlib
from collections.abc import Callable
from types import ModuleType

from .. import config
from ..imports import when_imported

# The app's module, and the function of ours that patches it.
_PATCHES = {
    "uvicorn.config": "servers:patch_uvicorn",
    "hypercorn.app_wrappers": "servers:patch_hypercorn",
    "daphne.server": "servers:patch_daphne",
    "gunicorn.workers.base": "servers:patch_gunicorn",
    "gunicorn.workers.gasgi": "servers:patch_gunicorn_asgi",
    "werkzeug.serving": "servers:patch_werkzeug",
    "waitress.server": "servers:patch_waitress",
    "wsgiref.handlers": "servers:patch_wsgiref",
    "gevent.pywsgi": "servers:patch_gevent",
    "starlette.applications": "frameworks.starlette:patch_application",
    "starlette.routing": "frameworks.starlette:patch_routing",
    "starlette._exception_handler": "frameworks.starlette:patch_exception_handlers",
    "starlette.middleware.exceptions": "frameworks.starlette:patch_exception_middleware",
    "fastapi.routing": "frameworks.starlette:patch_fastapi_routing",
    "flask.app": "frameworks.flask:patch_flask",
    "flask_restful": "frameworks.flask:patch_api",
    "flask_restx.api": "frameworks.flask:patch_api",
    "quart.app": "frameworks.flask:patch_quart",
    "django.core.handlers.wsgi": "frameworks.django:patch_wsgi",
    "django.core.handlers.asgi": "frameworks.django:patch_asgi",
    "django.core.handlers.base": "frameworks.django:patch_dispatch",
    "django.core.handlers.exception": "frameworks.django:patch_exceptions",
    "rest_framework.views": "frameworks.django:patch_rest_framework",
    "ninja.main": "frameworks.django:patch_ninja",
    "aiohttp.web_protocol": "frameworks.aiohttp:patch_server",
    "aiohttp.web_urldispatcher": "frameworks.aiohttp:patch_router",
    "tornado.web": "frameworks.tornado:patch",
    "pyramid.tweens": "frameworks.pyramid:patch_exceptions",
    "falcon.app": "frameworks.falcon:patch",
    "falcon.asgi.app": "frameworks.falcon:patch",
    "bottle": "frameworks.bottle:patch",
    "litestar.middleware._internal.exceptions.middleware": "frameworks.litestar:patch",
}

# Only the exerciser wants to know which keys were asked for, and what mail was written.
_FEEDBACK_PATCHES = {
    "email.message": "mail:patch_message",
    "email.mime.text": "mail:patch_mime_text",
    "smtplib": "mail:patch_smtplib",
    "csv": "tables:patch_csv",
    "json.decoder": "inputs:patch_json",
    "urllib.parse": "inputs:patch_urllib",
    "werkzeug.datastructures": "inputs:patch_werkzeug_mappings",
    "werkzeug.sansio.request": "inputs:patch_werkzeug_request",
    "werkzeug.wrappers.request": "inputs:patch_werkzeug_json",
    "falcon.request": "inputs:patch_falcon",
    "falcon.asgi.request": "inputs:patch_falcon",
    "bottle": "inputs:patch_bottle",
    "starlette.requests": "inputs:patch_starlette",
    "django.utils.datastructures": "inputs:patch_django_mappings",
    "django.http.request": "inputs:patch_django_request",
    "django.forms.forms": "inputs:patch_django_forms",
    "rest_framework.serializers": "inputs:patch_serializers",
    "webob.request": "inputs:patch_webob",
    "marshmallow.schema": "inputs:patch_marshmallow",
    "colander": "inputs:patch_colander",
    "wtforms.form": "inputs:patch_wtforms",
}


def install() -> None:
    patches = [*_PATCHES.items(), *(_FEEDBACK_PATCHES.items() if config.feedback_socket else ())]
    for module_name, target in patches:
        when_imported(module_name, _patcher(target))


def _patcher(target: str) -> Callable[[ModuleType], None]:
    def patch(module: ModuleType) -> None:
        ours, function = target.split(":")
        getattr(importlib.import_module(f".{ours}", __name__), function)(module)

    return patch
