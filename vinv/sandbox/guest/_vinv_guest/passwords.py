"""Makes new password hashes cheap, as a project's own test settings would.

At full strength, logging in again is most of a reset. Only the work factor of new hashes changes.
Each hash states its own, so one that came with the repo is still checked as it was made.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
from typing import Any

from .imports import Adjust, after_import

LEAST_BCRYPT_ROUNDS = 4


def install() -> None:
    after_import({name: _if_known(adjust) for name, adjust in _LIBRARIES.items()})


def _if_known(adjust: Adjust) -> Adjust:
    """A version that is laid out otherwise keeps its full strength."""

    def try_to_adjust(module: Any) -> None:
        with contextlib.suppress(AttributeError):
            adjust(module)

    return try_to_adjust


def _changing_arguments(function: Any, change: Any) -> Any:
    """`change` edits the arguments by name, with their defaults filled in."""
    signature = inspect.signature(function)

    @functools.wraps(function)
    def changed(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        bound.apply_defaults()
        change(bound.arguments)
        return function(*bound.args, **bound.kwargs)

    return changed


def _bcrypt(bcrypt: Any) -> None:
    make_salt = bcrypt.gensalt

    @functools.wraps(make_salt)
    def gensalt(*args: Any, **kwargs: Any) -> bytes:
        _, version, _, salt = make_salt(*args, **kwargs).split(b"$")
        return b"$%s$%02d$%s" % (version, LEAST_BCRYPT_ROUNDS, salt)

    bcrypt.gensalt = gensalt


def _argon2(argon2: Any) -> None:
    def weaken(arguments: dict[str, Any]) -> None:
        arguments.update(time_cost=1, memory_cost=8, parallelism=1)

    hasher = argon2.PasswordHasher
    hasher.__init__ = _changing_arguments(hasher.__init__, weaken)


def _werkzeug(security: Any) -> None:
    usual_pbkdf2 = ["pbkdf2", "sha256", str(security.DEFAULT_PBKDF2_ITERATIONS)]

    def weaken(arguments: dict[str, Any]) -> None:
        given = str(arguments["method"]).split(":")
        if given[0] == "scrypt" and len(given) in (1, 4):
            full, cheap = given if given[1:] else ["scrypt:32768:8:1"], "scrypt:256:8:1"
        elif given[0] == "pbkdf2" and len(given) <= 3:
            full = given + usual_pbkdf2[len(given) :]
            cheap = f"pbkdf2:{full[1]}:1"
        else:
            return
        # A hash that is too long for its column must stay so.
        arguments["salt_length"] += max(0, len(":".join(full)) - len(cheap))
        arguments["method"] = cheap

    security.generate_password_hash = _changing_arguments(security.generate_password_hash, weaken)


def _django(hashers: Any) -> None:
    hashers.PBKDF2PasswordHasher.iterations = 1
    hashers.BCryptSHA256PasswordHasher.rounds = LEAST_BCRYPT_ROUNDS
    argon2 = hashers.Argon2PasswordHasher
    argon2.time_cost, argon2.memory_cost, argon2.parallelism = 1, 8, 1


def _passlib(handlers: Any) -> None:
    handlers.HasRounds._generate_rounds = classmethod(lambda scheme: max(1, scheme.min_rounds))


_LIBRARIES: dict[str, Adjust] = {
    "bcrypt": _bcrypt,
    "argon2": _argon2,
    "werkzeug.security": _werkzeug,
    "django.contrib.auth.hashers": _django,
    "passlib.utils.handlers": _passlib,
}
