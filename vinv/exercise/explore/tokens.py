"""Tokens that pages put in their links. Another world has others, so a case must read its own."""

from vinv.exercise.bank.volatile import is_secret_name
from vinv.exercise.catalog import Operation
from vinv.exercise.explore.journal import Entry, Ref, Thing
from vinv.exercise.inputs.draft import Address, Tree

Refs = list[tuple[Address, Ref]]


class LinkedTokens:
    def __init__(self) -> None:
        self._shown: dict[str, tuple[Entry, str]] = {}  # the page, and the place on it

    def note(self, page: Entry, operation: Operation, values: dict[str, str]) -> None:
        for name, text in values.items():
            if is_secret_name(name):
                self._shown.setdefault(text, (page, f"link {operation.path} {name}"))

    def forget(self) -> None:
        self._shown.clear()

    def traced(self, path: dict[str, Tree], refs: Refs) -> Refs:
        """`refs`, with a source for each token in the path that had none."""
        by_address = dict(refs)
        for name, value in path.items():
            known = by_address.get(("path", name))
            if isinstance(value, str) and value in self._shown and not (known and known.source):
                page, selector = self._shown[value]
                thing = known.thing if known else Thing(name, page.step.identity, {}, proven=True)
                by_address["path", name] = Ref(value, thing, page, selector)
        return list(by_address.items())
