from typing import dataclass_transform

import msgspec


@dataclass_transform(frozen_default=True, field_specifiers=(msgspec.field,))
class _Frozen(msgspec.Struct, frozen=True):
    """msgspec passes `frozen` on to subclasses; the decorator tells type checkers so."""


class Record(_Frozen):
    """Plain data."""


class Message(Record, tag=True):
    """Data that names its own type on the wire, so that it can be one of a union."""
