"""Adjust a Django project's settings, as they are loaded, for plain HTTP on loopback."""

import importlib
import os
from typing import Any

MEMORY_MAIL = "django.core.mail.backends.locmem.EmailBackend"
PLAIN_STATIC_FILES = "django.contrib.staticfiles.storage.StaticFilesStorage"


def install() -> None:
    """Patches the class, so that it holds however the project chooses its settings module."""
    settings_class = importlib.import_module("django.conf").Settings
    load = settings_class.__init__
    # In a discreet world, which has its own root, the guest's variable is gone and these go too.
    take: Any = os.environ.get if "VINV_GUEST" in os.environ else os.environ.pop
    copy, given_up = take("VINV_COPY", os.getcwd()), take("VINV_DISPOSABLE", "").split()

    def load_and_adjust(settings: Any, *arguments: Any) -> None:
        load(settings, *arguments)
        _allow_plain_http(settings)
        _keep_mail(settings)
        _skip_manifest(settings)
        _hide_toolbar(settings)
        _lift_lockouts(settings)
        _hash_quickly(settings)
        _confine(settings, os.path.realpath(copy), given_up)

    settings_class.__init__ = load_and_adjust


def _allow_plain_http(settings: Any) -> None:
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, "*"]
    settings.SECURE_SSL_REDIRECT = settings.PREPEND_WWW = False
    for cookie in ("SESSION", "CSRF"):
        setattr(settings, f"{cookie}_COOKIE_SECURE", False)
        setattr(settings, f"{cookie}_COOKIE_DOMAIN", None)


def _keep_mail(settings: Any) -> None:
    if mailers := getattr(settings, "MAILERS", None):
        settings.MAILERS = {alias: {"BACKEND": MEMORY_MAIL} for alias in mailers}
    else:
        settings.EMAIL_BACKEND = MEMORY_MAIL


def _skip_manifest(settings: Any) -> None:
    """Without `collectstatic`, a manifest storage fails every page that names a static file."""
    storages = getattr(settings, "STORAGES", {})
    if "Manifest" in storages.get("staticfiles", {}).get("BACKEND", ""):
        storages["staticfiles"] = {"BACKEND": PLAIN_STATIC_FILES}
    if "Manifest" in getattr(settings, "STATICFILES_STORAGE", ""):
        settings.STATICFILES_STORAGE = PLAIN_STATIC_FILES


def _lift_lockouts(settings: Any) -> None:
    """Every identity comes from one address, and these two would soon shut them all out."""
    settings.RATELIMIT_ENABLE = settings.AXES_ENABLED = False


def _hide_toolbar(settings: Any) -> None:
    """The debug toolbar would slow every page, and add its own forms to it."""
    if "debug_toolbar" in settings.INSTALLED_APPS:
        settings.DEBUG_TOOLBAR_CONFIG = {"SHOW_TOOLBAR_CALLBACK": lambda request: False}


def _hash_quickly(settings: Any) -> None:
    """Django's default spends a large part of a second on each login. A project's choice stays."""
    if not settings.is_overridden("PASSWORD_HASHERS"):
        quick = "django.contrib.auth.hashers.MD5PasswordHasher"
        settings.PASSWORD_HASHERS = [quick, *settings.PASSWORD_HASHERS]


def _confine(settings: Any, copy: str, given_up: list[str]) -> None:
    for alias, database in settings.DATABASES.items():
        engine, name = database.get("ENGINE", ""), str(database.get("NAME", ""))
        if f"{database.get('HOST')}:{database.get('PORT')}" in given_up:
            continue
        if "postg" in engine:
            options = database.get("OPTIONS", {})
            database["OPTIONS"] = {k: v for k, v in options.items() if not k.startswith("ssl")}
        elif "lite" in engine:
            if "memory" not in name and not _is_inside(name.removeprefix("file:"), copy):
                database["NAME"] = os.path.join(copy, f"vinv-{alias}.sqlite3")
        elif alias == "default" and any(word in engine for word in ("mysql", "oracle", "mssql")):
            raise SystemExit(
                f"DATABASES uses {engine} at an address that is not listed under `disposable` "
                "in vinv.toml. vinv cannot provide this database, and will not use yours."
            )
    if settings.MEDIA_ROOT and not _is_inside(str(settings.MEDIA_ROOT), copy):
        settings.MEDIA_ROOT = os.path.join(copy, "vinv-media")


def _is_inside(path: str, folder: str) -> bool:
    return os.path.commonpath([os.path.realpath(path), folder]) == folder
