"""Hooks that tell `asked` where a request's inputs are kept, and what libraries ask of them."""

import sys
from collections.abc import Callable, Iterable, Iterator
from types import ModuleType
from typing import Any

from .. import runs
from . import hooks
from .asked import COOKIE, ENVIRON, FILE, FORM, HEADER, JSON, QUERY, WHOLE, Inputs, Place
from .objects import attributes

_KNOWN_PARSERS = ("urllib.", "werkzeug.", "starlette.", "django.", "webob.", "tornado.", "quart.")
_BY_KEY = ("__getitem__", "__contains__", "get", "getlist", "getall", "getone", "pop")
_AS_A_WHOLE = ("items", "lists", "keys", "to_dict", "dict", "multi_items", "mixed", "copy")


def observer(function: Callable[..., None]) -> Callable[..., None]:
    """Make a hook that runs only for a request with feedback, and is given its inputs first."""

    def observe(*args: Any, **kwargs: Any) -> None:
        run = runs.current()
        if run is not None and run.request is not None and run.request.inputs is not None:
            function(run.request.inputs, *args, **kwargs)

    return observe


@observer
def _looked_up(inputs: Inputs, container: Any, key: Any, *_: Any, **__: Any) -> None:
    inputs.looked_up(container, key)


@observer
def _read_whole(inputs: Inputs, container: Any, *_: Any, **__: Any) -> None:
    inputs.looked_up(container, WHOLE)


def names(place: Place) -> Callable[..., None]:
    """A hook for a method whose first argument is a key of `place`."""

    @observer
    def observe(inputs: Inputs, _: object, name: str, *__: Any, **___: Any) -> None:
        inputs.named.append((place, name))

    return observe


def _watch_mapping(mapping_class: type) -> None:
    for name in _BY_KEY:
        hooks.before(mapping_class, name, _looked_up)
    for name in _AS_A_WHOLE:
        hooks.before(mapping_class, name, _read_whole)


def _watch_request(request_class: type, places: dict[str, Place]) -> None:
    """`places` names the attributes in which the request keeps what it has parsed."""

    @observer
    def created(inputs: Inputs, request: Any, *_: Any, **__: Any) -> None:
        def sources() -> Iterator[tuple[Any, Place]]:
            held = attributes(request)
            return ((held.get(name), place) for name, place in places.items())

        inputs.add_later(sources)

    hooks.before(request_class, "__init__", created)


@observer
def _parsed_json(inputs: Inputs, document: Any, *_: Any, **__: Any) -> None:
    inputs.add_json(document)


def patch_json(module: ModuleType) -> None:
    @observer
    def decoded(inputs: Inputs, document: Any, _: object, s: str, *__: Any) -> None:
        # Comparing lengths spares us from getting between the app and its input stream.
        if len(s.encode("utf-8", "surrogatepass")) == inputs.content_length:
            inputs.add_json(document)

    hooks.after(module.JSONDecoder, "decode", decoded)


def patch_urllib(module: ModuleType) -> None:
    @observer
    def parsed(inputs: Inputs, result: Any, qs: Any, *_: Any, **__: Any) -> None:
        text = qs.decode("latin-1") if isinstance(qs, bytes) else qs
        is_body = len(text) == inputs.content_length and "urlencoded" in inputs.content_type
        if text == inputs.query_string or is_body:
            mapping = result if isinstance(result, dict) else dict(result)
            inputs.add(mapping, QUERY if text == inputs.query_string else FORM)
            caller = sys._getframe(4).f_globals.get("__name__", "")  # past the hook's own frames
            if not caller.startswith(_KNOWN_PARSERS):
                inputs.hand_parsed.append(mapping)

    hooks.after(module, "parse_qsl", parsed)
    hooks.after(module, "parse_qs", parsed)


def patch_werkzeug_mappings(module: ModuleType) -> None:
    _watch_mapping(module.MultiDict)


def patch_werkzeug_request(module: ModuleType) -> None:
    places = {"args": QUERY, "form": FORM, "files": FILE, "headers": HEADER, "cookies": COOKIE}
    places["_cached_data"] = JSON
    quart_places = {"_form": FORM, "_files": FILE}
    _watch_request(module.Request, places | quart_places)


def patch_werkzeug_json(module: ModuleType) -> None:
    hooks.after(module.Request, "get_json", _parsed_json)


def patch_starlette(module: ModuleType) -> None:
    places = {"_query_params": QUERY, "_form": FORM, "_headers": HEADER, "_cookies": COOKIE}
    _watch_request(module.HTTPConnection, places | {"_json": JSON, "_body": JSON})
    _watch_mapping(module.QueryParams)
    _watch_mapping(module.FormData)


def patch_django_mappings(module: ModuleType) -> None:
    _watch_mapping(module.MultiValueDict)


def patch_django_request(module: ModuleType) -> None:
    @observer
    def created(inputs: Inputs, request: Any, meta: Any) -> None:
        places = {"GET": QUERY, "_post": FORM, "_files": FILE, "headers": HEADER, "COOKIES": COOKIE}
        places["_body"] = JSON
        inputs.add(meta, ENVIRON)
        inputs.add_later(lambda: [(vars(request).get(name), at) for name, at in places.items()])

    # Both the WSGI and the ASGI request call this as they are made; neither calls its base class.
    hooks.before(module.HttpRequest, "_set_content_type_params", created)


def _asks_for(inputs: Inputs, data: Any, keys: Iterable[str]) -> None:
    for key in keys:
        inputs.looked_up(data, key)


def patch_django_forms(module: ModuleType) -> None:
    @observer
    def cleaning(inputs: Inputs, form: Any) -> None:
        if type(form.data) is dict:  # a QueryDict reports for itself
            _asks_for(inputs, form.data, form.fields)

    hooks.before(module.BaseForm, "full_clean", cleaning)


def patch_serializers(module: ModuleType) -> None:
    @observer
    def validating(inputs: Inputs, serializer: Any, data: Any) -> None:
        fields = serializer.fields.items()
        _asks_for(inputs, data, (name for name, field in fields if not field.read_only))

    hooks.before(module.Serializer, "to_internal_value", validating)


def patch_marshmallow(module: ModuleType) -> None:
    @observer
    def loading(inputs: Inputs, schema: Any, data: Any, **_: Any) -> None:
        _asks_for(inputs, data, (f.data_key or name for name, f in schema.load_fields.items()))

    hooks.before(module.Schema, "_deserialize", loading)


def patch_colander(module: ModuleType) -> None:
    @observer
    def loading(inputs: Inputs, _: object, node: Any, cstruct: Any) -> None:
        _asks_for(inputs, cstruct, (child.name for child in node.children))

    hooks.before(module.Mapping, "deserialize", loading)


def patch_wtforms(module: ModuleType) -> None:
    @observer
    def validating(inputs: Inputs, form: Any, *_: Any, **__: Any) -> None:
        # WTForms asks nothing of an empty form, so its fields would stay unknown.
        for field in form._fields.values() if inputs.content_type else ():
            if field.type != "SubmitField":
                place = FILE if field.type.endswith("FileField") else inputs.body_place
                inputs.named.append((place, field.name))

    hooks.before(module.BaseForm, "validate", validating)


def patch_webob(module: ModuleType) -> None:
    @observer
    def created(inputs: Inputs, _: object, request: Any, *__: Any, **___: Any) -> None:
        def sources() -> Iterator[tuple[Any, Place]]:
            environ = request.environ
            yield environ.get("webob._parsed_query_vars", [None])[0], QUERY
            yield environ.get("webob._parsed_post_vars", [None])[0], FORM
            yield vars(request).get("_headers"), HEADER
            if hasattr(environ.get("wsgi.input"), "getvalue"):
                yield environ["wsgi.input"].getvalue(), JSON

        inputs.add_later(sources)

    hooks.after(module.BaseRequest, "__init__", created)
    _watch_mapping(sys.modules["webob.multidict"].MultiDict)
    for name in ("get", "__getitem__", "__contains__"):
        hooks.before(sys.modules["webob.cookies"].RequestCookies, name, names(COOKIE))


def patch_falcon(module: ModuleType) -> None:
    _watch_request(module.Request, {"_params": QUERY, "_cookies_collapsed": COOKIE})
    for name in dir(module.Request):
        if name.startswith(("get_param", "has_param")):
            hooks.before(module.Request, name, names(QUERY))
    hooks.before(module.Request, "get_header", names(HEADER))


def patch_bottle(module: ModuleType) -> None:
    places = {"query": QUERY, "forms": FORM, "files": FILE, "headers": HEADER, "cookies": COOKIE}

    @observer
    def handling(inputs: Inputs, _: object, environ: dict[str, Any]) -> None:
        inputs.add_later(
            lambda: [(environ.get(f"bottle.request.{name}"), at) for name, at in places.items()]
        )

    hooks.before(module.Bottle, "_handle", handling)
