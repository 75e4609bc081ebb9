"""What the wording of a query says about the definition that it asks for."""

import functools
import re
from typing import NamedTuple

from vinv.index.words import query_terms, split
from vinv.messages.index import CodeSymbol

OPENING_WORDS = 4

# Verbs that people and programs use for one another. The first of a name is usually one.
_VERBS = (
    "get return retrieve fetch obtain find lookup look read",
    "create make build construct constructor new init initialize initialise instantiate generate"
    " produce",
    "is has can should contains whether check test determine does true",
    "validate verify check ensure assert",
    "remove delete del delitem delattr drop discard clear unset pop",
    "add append insert register attach put push",
    "set setitem setattr update change assign replace configure store",
    "get getitem getattr return retrieve",
    "to as convert turn transform format",
    "iter aiter iterate yield walk",
    "call invoke run execute apply dispatch",
    "parse decode load loads deserialize",
    "dump dumps serialize encode write save",
    "close stop shutdown release",
    "print show display render write",
    "len length count number size",
)
_GROUPS = [frozenset(group.split()) for group in _VERBS]
_ALIKE = {
    verb: frozenset().union(*(each for each in _GROUPS if verb in each))
    for group in _GROUPS
    for verb in group
}
_ARTICLES = ("a", "an", "the")
_AFTER_A_VERB = (*_ARTICLES, "this", "all", "if", "whether")
_PREDICATES = ("is", "has", "can", "should", "contains")
_CONDITIONS = frozenset(("whether", "true", "if"))
_ENDING = re.compile(r"(?<=....)[esy]$")


class Signs(NamedTuple):
    """Each is from 0 to 1."""

    name_said: float  # the share of its name that is in the query
    name_opens: float  # the share that is in the query's first words
    same_verb: float
    like_verb: float  # "remove" for `delete_user`, "create" for `__init__`
    other_verb: float  # "remove" for `add_user`
    answers_yes_or_no: float  # "whether it has expired" for `is_stale`
    is_the_thing: float  # "a pool of connections" for a class, "the size" for a property
    cannot_act: float  # "close the connection" for a class
    special: float  # `__repr__` repeats the words of its class
    private: float
    local: float  # a closure repeats the words of the function around it


class Wording:
    def __init__(self, query: str) -> None:
        words = split(query)
        first, lead = [*words, ""][0], [*query_terms(query), ""][0]
        self._text, self._opening = _spaced(words), _spaced(words[:OPENING_WORDS])
        self._lead = _spaced([lead])
        self._article = first if first in _ARTICLES else ""
        verb = lead if lead in _ALIKE else lead.removesuffix("s")
        self._verbs = frozenset() if self._article else _ALIKE.get(verb, frozenset())
        # A verb alone does not tell, since most are nouns too: "parse tree", "call stack".
        self._is_action = any(f" {lead} {word} " in self._text for word in _AFTER_A_VERB)
        self._is_yes_or_no = first in ("is", "does", "check") or any(
            word in _CONDITIONS for word in words[:OPENING_WORDS]
        )

    def signs(self, symbol: CodeSymbol) -> Signs:
        name = symbol.bare_name
        verb, starts = _parts(name)
        is_callable = symbol.kind in ("function", "method")
        is_type = symbol.kind in ("class", "type")
        said = _share(starts, self._text)
        same_verb = _share(starts[:1], self._lead)
        has_verb = is_callable and not same_verb and verb in _ALIKE
        like_verb = has_verb and verb in self._verbs
        is_special = name.startswith("__")
        is_the_thing = (is_type and self._article) or (self._article == "the" and _is_value(symbol))
        return Signs(
            name_said=said,
            name_opens=said and _share(starts, self._opening),
            same_verb=same_verb,
            like_verb=like_verb,
            other_verb=has_verb and bool(self._verbs) and not like_verb,
            answers_yes_or_no=self._is_yes_or_no and is_callable and verb in _PREDICATES,
            is_the_thing=bool(is_the_thing),
            cannot_act=self._is_action and is_type and not is_the_thing,
            special=(is_special and not like_verb) * (1 - said),
            private=(name.startswith("_") and not is_special) * (1 - said),
            local="<locals>" in symbol.name,
        )


@functools.lru_cache(maxsize=16384)
def _parts(name: str) -> tuple[str, tuple[str, ...]]:
    """A name's first word, and how each of its words would start in a `_spaced` text.

    Names abbreviate and prose inflects: `auth` is in "authorised", and `parse` in "parsing".
    """
    words = split(name)
    starts = (f" {word} " if len(word) < 3 else f" {_ENDING.sub('', word)}" for word in words)
    return words[0] if words else "", tuple(starts)


def _spaced(words: list[str]) -> str:
    return f" {' '.join(words)} "


def _share(starts: tuple[str, ...], text: str) -> float:
    return sum(map(text.__contains__, starts)) / (len(starts) or 1)


def _is_value(symbol: CodeSymbol) -> bool:
    return any(name.endswith("property") for name in symbol.decorators)
