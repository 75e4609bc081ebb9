"""What a docstring says about a parameter."""

import datetime
import decimal
import re
from typing import Any

_TYPES: dict[str, Any] = {
    r"int|integer": int,
    r"float|number": float,
    r"str|string|unicode|text": str,
    r"bool|boolean": bool,
    r"bytes": bytes,
    r"timedelta": datetime.timedelta,
    r"datetime(?!\.)": datetime.datetime,
    r"date": datetime.date,
    r"decimal(?!\.)": decimal.Decimal,
}
# Google's, Sphinx's two, and NumPy's.
_DECLARATIONS = (r"^\s*{} \((.+?)\):", r":param (.+?) {}:", r":type {}:(.+)", r"^\s*{} : (.+)")
_COLLECTION = r"\b(list|sequence|iterable)s?\b"
_OTHER_SHAPE = r"(?i)\b(dict|mapping|tuple|set|array|callable|function|file)|[{]"
_PRECONDITION = (
    r"(?i)\b(must|non-?empty|non-?zero|non-?negative|not (be )?empty|at least|assum\w+|positive"
    r"|greater than|between|valid|well-formed)\b"
)


def declared_types(doc: str, name: str) -> list[Any]:
    for form in _DECLARATIONS:
        if found := re.search(form.format(re.escape(name)), doc, re.M):
            written = found[1]
            if re.search(_OTHER_SHAPE, written):
                return []
            named = [t for word, t in _TYPES.items() if re.search(rf"(?i)\b({word})s?\b", written)]
            collected = re.search(_COLLECTION, written, re.I)
            return [list[kind] for kind in named] if collected else named  # type: ignore[valid-type]
    return []


def restricts(doc: str, name: str) -> bool:
    """Whether it sets a condition on the parameter, which a generated value may well break."""
    statements = re.split(r"(?<=\.)\s+(?=[A-Z])|\n\s*\n|\n(?=\s*(?::\w|\w+(?: \(.*\))?: ))", doc)
    about = (text for text in statements if re.search(rf"\b{re.escape(name)}\b", text))
    return any(re.search(_PRECONDITION, text) for text in about)
