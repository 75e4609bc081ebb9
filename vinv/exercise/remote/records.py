"""Reads from an answer which record a write made, and whether it can have existed before."""

import re
from urllib.parse import unquote

from vinv.exercise.wire import Reply
from vinv.exercise.wire.references import segments
from vinv.exercise.wire.request import as_text
from vinv.messages.case import Json

_PAGE_SIZES = frozenset({10, 15, 20, 25, 30, 50, 100, 200, 250, 500, 1000})


def created_id(reply: Reply, collection: str, parameter: str) -> str | None:
    """The id by which the member route's `parameter` names the new record."""
    located = segments(reply.location)
    if reply.status == 201 and located[-2:-1] == segments(collection)[-1:] and len(located) > 1:
        return unquote(located[-1])
    record = reply.json
    if isinstance(record, dict) and not {parameter, "id"} & record.keys():
        wrapped = [member for member in record.values() if isinstance(member, dict)]
        record = record.get("data", wrapped[0] if len(record) == len(wrapped) == 1 else record)
    if not isinstance(record, dict):
        return None
    by_id = ("id",) if re.search(r"(?:^|_)(?:id|pk|uuid)$|Id$", parameter) else ()
    value = next((record[key] for key in (parameter, *by_id) if key in record), None)
    return as_text(value) if type(value) in (int, str) and value != "" else None


def is_new(made: str, reply: Reply, listing: Reply) -> bool:
    """A 200 may hand back an old record, so it counts only if a whole earlier listing lacks it."""
    if listing.status == 200 and made in _names(listing.json):
        return False
    return reply.status == 201 or _is_whole(listing)


def _names(value: Json, key: str = "id") -> set[str]:
    if isinstance(value, dict):
        return {name for key, member in value.items() for name in _names(member, key)}
    if isinstance(value, list):
        return {name for item in value for name in _names(item, key)}
    identifies = isinstance(value, str) or re.search("id$|pk$|number$", key, re.I)
    return {as_text(value)} if identifies else set()


def _is_whole(listing: Reply) -> bool:
    body = listing.json
    envelope = body if isinstance(body, dict) else {}
    lists = [member for member in (body, *envelope.values()) if isinstance(member, list)]
    if listing.status != 200 or len(lists) != 1 or "next" in listing.headers.get("link", ""):
        return False
    more = any(value for key, value in envelope.items() if re.search("next|more|cursor", key, re.I))
    totals = [envelope[key] for key in ("count", "total") if key in envelope]
    if totals:
        return not more and totals[0] == len(lists[0])
    return not more and len(lists[0]) not in _PAGE_SIZES
