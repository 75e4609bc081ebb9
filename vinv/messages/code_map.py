"""Every Python function of the application, with the calls between them."""

from vinv.messages.base import Record
from vinv.messages.runtime import Evidence


class MappedFunction(Record, array_like=True):
    file: int  # an index into the map's files
    name: str  # qualified, without the module
    line: int
    ran: bool
    calls: int
    errors: int
    milliseconds: float


class MappedCall(Record, array_like=True):
    caller: int  # indexes into the map's functions
    callee: int
    evidence: Evidence
    calls: int


class MappedFile(Record, array_like=True):
    path: str
    module: str


class CodeMap(Record):
    files: tuple[MappedFile, ...] = ()
    functions: tuple[MappedFunction, ...] = ()
    calls: tuple[MappedCall, ...] = ()
    captures: int = 0  # those that the counts are summed over
    notes: tuple[str, ...] = ()
