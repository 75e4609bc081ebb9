"""Bottle."""

from collections.abc import Iterator
from types import ModuleType
from typing import Any

from .. import hooks
from ..exchange import Exchange, observer
from ..routes import methods, patterns
from ..routes.model import Found, Mounted, endpoints
from ..routes.patterns import Parameter, Parts


def patch(module: ModuleType) -> None:
    hooks.after(module.Bottle, "_handle", _note_error)


@observer
def _note_error(exchange: Exchange, answer: Any, *_: Any) -> None:
    cause = getattr(answer, "exception", None)  # Bottle returns its errors, holding their cause
    if isinstance(cause, Exception):
        exchange.saw(cause)


def routes(app: Any, prefix: Parts) -> Iterator[Found]:
    # Bottle tries its fixed paths before any pattern.
    for route in sorted(app.routes, key=lambda route: route.rule not in _fixed(app, route.method)):
        mount = route.config.get("mountpoint.target")
        if mount is not None:
            yield Mounted((*prefix, route.config["mountpoint.prefix"].rstrip("/")), mount)
            continue
        parts = (*prefix, *(_part(*token) for token in app.router._itertokens(route.rule)))
        any_method = route.method == "ANY"
        allowed, guessed = methods.infer(route.callback) if any_method else ([route.method], False)
        yield from endpoints(allowed, [[parts]], route.callback, method_guessed=guessed)


def _fixed(app: Any, method: str) -> Any:
    return app.router.static.get(method, ())


def _part(text: str | None, converter: str | None, regex: str | None) -> str | Parameter:
    if converter is None:
        return text or ""
    schema = patterns.CONVERTERS.get(converter) or patterns.schema_of_regex(regex or "")
    return Parameter(text or "", schema)
