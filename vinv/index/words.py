"""Splitting identifiers and prose into the words that both the index and a query are made of."""

import re

MAX_QUERY_TERMS = 32

_LOWER = r"[^\W\dA-Z_]"
# Longer numbers are left out: they are ids and PINs, where shorter ones are statuses and sizes.
_WORD = re.compile(rf"[A-Z]{{2,}}s\b|[A-Z]+(?!{_LOWER})|[A-Z]?{_LOWER}+|(?<!\d)\d{{1,3}}(?!\d)")
_FILLER = re.compile(
    "an?|and|are|as|at|be|by|can|do|does|for|from|how|i|if|in|into|is|it|its|of|on|or|our|that|the"
    "|their|this|to|was|we|what|when|where|which|who|why|will|with|you"
)


def split(text: str) -> list[str]:
    """`parseHTTPHeader_v2` gives parse, http, header, v and 2."""
    return " ".join(_WORD.findall(text)).lower().split()


def bag(text: str) -> str:
    return " ".join(sorted(split(text)))


def name_bag(name: str) -> str:
    """Also run together, so that `login` finds `log_in`."""
    words = split(name)
    return " ".join(sorted([*words, "".join(words)] if len(words) > 1 else words))


def query_terms(query: str) -> list[str]:
    words = split(query)
    telling = [word for word in words if not _FILLER.fullmatch(word)] or words
    joined = ["".join(parts) for token in query.split() if len(parts := split(token)) > 1]
    return list(dict.fromkeys(telling + joined))[:MAX_QUERY_TERMS]
