"""SQL and URLs with their values taken out."""

import functools
import re

from . import redact

_LONGEST = 2000

# A literal or comment that is never closed runs to the end, so cutting text short leaks nothing.
_SQL_TOKENS = r"""(?xs)
    (?P<comment> --[^\n]* | /\*.*?(?:\*/|\Z) )
  | (?P<name> "[A-Za-z_][\w$ ]*" | `[^`]*` )
  | (?<![\w$])[EeNnXxBb]'(?:[^'\\]|\\.?|'')*(?:'|\Z)
  | '(?:[^']|'')*(?:'|\Z)
  | "[^"]*(?:"|\Z)
  | \$(?P<tag>(?:[A-Za-z_]\w*)?)\$.*?(?:\$(?P=tag)\$|\Z)
  | %\(\w+\)s | %s | [$?]\d+ | (?<![\w:]):\w+
  | (?<![\w$])\d[\w.]*
"""


def sql_shape(statement: str) -> str:
    return _sql_shape(statement[: 2 * _LONGEST])


@functools.lru_cache(maxsize=1024)
def _sql_shape(statement: str) -> str:
    # MySQL escapes a quote with a backslash and others do not, so where it ends is unknown.
    statement = statement.partition("\\'")[0] if "ESCAPE '\\'" not in statement else statement
    text = re.sub(_SQL_TOKENS, lambda m: m["name"] or (" " if m["comment"] else "?"), statement)
    text = re.sub(r"\?(?:, ?\?)+", "?", " ".join(text.split()))
    text = re.sub(r"\(\?\)(?:, ?\(\?\))+", "(?)", text)
    return redact.known(text)[:_LONGEST]


def request_line(method: object, url: str) -> str:
    """Without the credentials and the query, or path segments that look like keys."""
    url = re.sub(r"(?<=://)[^/]*@", "", re.split(r"[?#]", url[:_LONGEST])[0])
    scheme_and_host, path = re.findall(r"(?s)^(\w+://[^/]*)?(.*)", url)[0]
    path = re.sub(r"[^/]{20,}", lambda m: m[0] if re.fullmatch(r"[a-z_.-]+", m[0]) else "*", path)
    return f"{str(method).upper()} {scheme_and_host}{path}"
