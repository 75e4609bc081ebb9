"""Guesses, from names alone, at which resource a path or a field speaks of."""

from functools import lru_cache

from vinv.exercise.catalog.model import PARAMETER, Operation
from vinv.exercise.inputs.values import words_of

IDS = ("id", "pk", "uuid", "uid")
KEYS = (*IDS, "slug", "sku", "code", "key", "token", "username", "isbn", "ref", "reference")
NAMES = (*KEYS, "name", "number", "email", "title", "handle")
_ACTIONS = {"update", "edit", "login", "logout", "signin", "signout", "exit"}
_NOT_NOUNS = {"api", "v", "new", "create", "add", "edit", "update", "json", "list", "all"}
_ANY_RESOURCE = {"object", "obj", "instance"}  # as in every route of Django's admin


def singular(word: str) -> str:
    if word.endswith("ies"):
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes", "oes", "uses")):
        return word[:-2]
    return word[:-1] if word.endswith("s") and not word.endswith(("ss", "us")) else word


@lru_cache(maxsize=8192)
def noun_of(path: str) -> str:
    """The resource that a template, or the start of one, ends in."""
    words = [word for word in words_of(PARAMETER.sub("", path)) if word not in _NOT_NOUNS]
    return singular(words[-1]) if words else ""


@lru_cache(maxsize=8192)
def split_name(name: str) -> tuple[str, str]:
    """`order_id` is an order's id; `slug` is a slug of something unnamed."""
    words = words_of(name) or (name,)
    last = singular(words[-1])
    if last not in NAMES:
        return "", name
    return singular(words[-2]) if len(words) > 1 else "", "id" if last == "pk" else last


def key_of(path: str, parameter: str) -> tuple[str, str]:
    """The noun and attribute that a path parameter stands for."""
    noun, attribute = split_name(parameter)
    if attribute not in NAMES and not parameter.startswith("arg"):
        return noun_of(parameter), attribute  # as in /{database}/{table}
    placed = noun_of(path.partition(f"{{{parameter}}}")[0])
    is_vague = not noun or noun in _ANY_RESOURCE
    return placed if placed and is_vague else noun, attribute


def deletes(operation: Operation) -> bool:
    named = any(
        word in ("delete", "remove") for word in words_of(PARAMETER.sub("", operation.path))
    )
    return operation.method == "DELETE" or (operation.writes and named)


def may_create(operation: Operation) -> bool:
    """For a write whose answer does not tell."""
    words = words_of(PARAMETER.sub("", operation.path))
    acts_on_one = operation.path.rstrip("/").endswith("}")
    return not (acts_on_one or deletes(operation) or _ACTIONS & set(words[-1:]))
