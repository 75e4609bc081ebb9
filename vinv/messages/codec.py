"""JSON for stores and reports, with a case's inputs kept as text (see `Inputs`)."""

from typing import TypeVar

import msgspec
from typing_extensions import TypeForm

from vinv.messages.case import Inputs

T = TypeVar("T")


def encode_hook(value: object) -> str:
    if isinstance(value, Inputs):
        return value.to_text()
    raise NotImplementedError(type(value))


def decode_hook(kind: type, value: object) -> Inputs:
    if kind is Inputs and isinstance(value, str):
        return Inputs.from_text(value)
    raise NotImplementedError(kind)


def to_json(value: object) -> bytes:
    return msgspec.json.encode(value, enc_hook=encode_hook)


def from_json(data: bytes | str, kind: TypeForm[T]) -> T:
    value: T = msgspec.json.decode(data, type=kind, dec_hook=decode_hook)
    return value
