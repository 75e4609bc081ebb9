"""Inputs declared by the forms, serializers and models that a handler names."""

import inspect
from collections.abc import Callable, Iterator
from types import FunctionType, ModuleType, SimpleNamespace
from typing import Any

from ... import frames
from ..handlers import Handler
from ..hooks import quietly
from ..objects import closure, is_a, lineage
from . import declarations
from .methods import words_of
from .model import Field
from .patterns import INTEGER, TEXT

_CLASS_ATTRIBUTES = ("form_class", "serializer_class", "form", "schema")
_DECLARATIONS: dict[str, Callable[[Any], Iterator[Field]]] = {
    "django.forms.forms.BaseForm": declarations.django_form,
    "rest_framework.serializers.Serializer": declarations.serializer,
    "wtforms.form.BaseForm": declarations.wtform,
    "marshmallow.schema.Schema": declarations.serializer,
    "pydantic.main.BaseModel": declarations.pydantic_model,
}
_PAGING = ("page_query_param", "page_size_query_param", "limit_query_param", "offset_query_param")


def named_by(handler: Handler, method: str) -> list[Field]:
    if method == "DELETE":
        return []
    if method == "GET":
        return _unique(_query_fields(handler))
    found: list[Field] = []
    for candidate in _candidates(handler, method):
        found += _declared_by(candidate)
    if method == "PATCH":
        found = [field._replace(required=False) for field in found]
    return _unique(iter(found))


def _unique(fields: Iterator[Field]) -> list[Field]:
    found: dict[tuple[str, str], Field] = {}
    for field in fields:
        found.setdefault((field.location, field.name), field)
    return list(found.values())


def _declared_by(candidate: Any) -> list[Field]:
    kinds = lineage(candidate if is_a(candidate, type) else type(candidate))
    for name, read in _DECLARATIONS.items():
        if name in kinds:
            return quietly(list, read(candidate)) or []
    return []


def _candidates(handler: Handler, method: str) -> list[Any]:
    """What the handler or a helper of its names; failing that, what its class does."""
    functions = [layer for layer in handler.layers if type(layer) is FunctionType]
    named = [value for function in functions for value in closure(function).values()]
    if handler.traced and handler.function is not None:
        own = _named_in(handler.function)
        helpers = [f for f in own if type(f) is FunctionType and frames.is_user(f.__code__)]
        if not any(map(_declared_by, own)):
            own = [value for helper in helpers for value in _named_in(helper)]
        named += own
    declared = [value for value in named if _declared_by(value)]
    if declared or handler.owner is None or _is_action_without_serializer(handler):
        return declared
    view = vars(functions[0]) if functions else {}
    options = view.get("initkwargs") or view.get("view_initkwargs") or {}  # given to as_view()
    chosen = quietly(_chosen_serializer, handler, method, options)
    return [chosen] if chosen else _class_candidates(handler.owner, options)


def _chosen_serializer(handler: Handler, method: str, options: dict[str, Any]) -> Any:
    """REST framework views often choose one by action or method."""
    owner: Any = handler.owner
    if "rest_framework.generics.GenericAPIView" not in lineage(owner):
        return None
    view = owner(**options)
    view.action, view.kwargs = handler.name.rpartition(".")[2], {}
    view.request = SimpleNamespace(method=method, query_params={}, version=None)
    return view.get_serializer_class()


def _is_action_without_serializer(handler: Handler) -> bool:
    """A viewset's extra action inherits `serializer_class` even if it never validates with it."""
    function = handler.function
    if function is None or not hasattr(function, "url_path") or not handler.traced:
        return False
    own = "serializer_class" in getattr(function, "kwargs", ())
    return not own and not {"is_valid", "create", "update"} & set(function.__code__.co_names)


def _class_candidates(owner: type, options: dict[str, Any]) -> list[Any]:
    found = [
        options.get(name) or inspect.getattr_static(owner, name, None) for name in _CLASS_ATTRIBUTES
    ]
    if "django.views.generic.edit.ModelFormMixin" in lineage(owner):
        found.append(quietly(lambda: owner(**options).get_form_class()))
    return found


def _named_in(function: FunctionType) -> list[Any]:
    names = function.__code__.co_names
    found = [function.__globals__.get(name) for name in names]
    modules = [value for value in found if is_a(value, ModuleType)]
    return found + [vars(module).get(name) for module in modules for name in names]


def _query_fields(handler: Handler) -> Iterator[Field]:
    if handler.traced and handler.function is not None:
        words = set(words_of(handler.function))
        if words & {"GET", "args", "query_params"} and not words & {"POST", "validate_on_submit"}:
            for candidate in _named_in(handler.function):
                if "django.forms.forms.BaseForm" in _kinds(candidate):
                    yield from (f._replace(location="query") for f in _declared_by(candidate))
    if handler.owner is not None and hasattr(handler.owner, "list"):
        yield from quietly(list, _list_options(handler)) or ()


def _kinds(candidate: Any) -> set[str]:
    return lineage(candidate) if is_a(candidate, type) else set()


def _list_options(handler: Handler) -> Iterator[Field]:
    """The filters, search, ordering and paging of a Django REST framework list."""
    view: Any = handler.owner
    if not handler.name.endswith((".list", ".get")):
        return
    for backend in view.filter_backends:
        if hasattr(backend, "search_param") and getattr(view, "search_fields", None):
            yield Field("query", backend.search_param, TEXT)
        if hasattr(backend, "ordering_param"):
            choices = getattr(view, "ordering_fields", None)
            known = {"enum": list(choices)} if isinstance(choices, list | tuple) else {}
            yield Field("query", backend.ordering_param, TEXT | known)
        if hasattr(backend, "get_filterset_class"):
            filters = backend().get_filterset_class(view, _queryset(view))
            for name, found in filters.base_filters.items() if filters else ():
                yield Field("query", name, declarations.schema_of(found.field))
    for option in _PAGING:
        if name := getattr(view.pagination_class, option, None):
            yield Field("query", name, INTEGER)


def _queryset(view: Any) -> Any:
    """`get_queryset` needs a request, so a view that has only that goes by its serializer."""
    meta = getattr(view.serializer_class, "Meta", None)
    if view.queryset is None and hasattr(meta, "model"):
        return view.serializer_class.Meta.model._default_manager.none()
    return view.queryset
