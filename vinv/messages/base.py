import msgspec


class Record(msgspec.Struct, frozen=True):
    """Plain data."""


class Message(Record, tag=True):
    """Data that names its own type on the wire, so that it can be one of a union."""
