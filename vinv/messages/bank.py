"""The regression bank of one service."""

from vinv.messages.base import Record
from vinv.messages.case import Case


class BankedCase(Record):
    case: Case


class Bank(Record):
    cases: tuple[BankedCase, ...] = ()
