"""A probe: what one of the campaign's oracles tries, in a form that can be stored and run again."""

from vinv.messages.base import Record

PROBE_VERSION = 1
CODE = "code"  # stands where a service's name would, in the findings of functions


class Call(Record):
    """Python source that needs nothing of vinv: run `setup`, then evaluate `expression`."""

    setup: str  # imports and, for a method, the lines that make `subject`
    expression: str

    @property
    def source(self) -> str:
        return f"{self.setup}\n{self.expression}".strip()


class Probe(Record):
    oracle: str
    technique: str
    target: str  # the unit's id
    calls: tuple[Call, ...] = ()
    options: dict[str, str] = {}  # whatever else its oracle needs; only that oracle reads it
    version: int = PROBE_VERSION
