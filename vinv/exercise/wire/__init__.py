"""HTTP/1.1 for hostile values: cheap per request, and joined to what the probe saw."""

from vinv.exercise.wire.client import Client
from vinv.exercise.wire.reply import Reply
from vinv.exercise.wire.request import Request, encode

__all__ = ["Client", "Reply", "Request", "encode"]
