"""Other values for the fields of a request that was refused."""

import re
from collections.abc import Iterator

from vinv.exercise.catalog import Operation
from vinv.exercise.explore.drafting import Drafter
from vinv.exercise.explore.nouns import KEYS, NAMES, split_name
from vinv.exercise.explore.scene import Sent
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.unit import features_of, holds
from vinv.exercise.inputs.complaints import Complaint, read_complaints
from vinv.exercise.inputs.draft import (
    MISSING,
    Address,
    Draft,
    Own,
    Tree,
    Want,
    fields,
    is_branch,
    name_of,
    parts_of,
)
from vinv.exercise.inputs.operands import Substitutions
from vinv.exercise.inputs.values import (
    DATE,
    EXAMPLE_PASSWORD,
    MOMENT,
    UPLOADS,
    unrepeating,
    words_of,
)
from vinv.messages.feedback import Comparison, Location

_CONFLICT = re.compile(r"already|unique|duplicate|taken|overlap", re.I)
_LAST_COMPARISONS = 6
_TRIES_FOR_AN_OPTION = 3  # before an optional field that is refused is left out
_OTHER_KINDS: tuple[Tree, ...] = (
    *(1, "1", {}, "text", [{}], [1], DATE, True, MISSING, ["text"], 100, MOMENT),
    *("user@example.com", "https://example.com/", EXAMPLE_PASSWORD, "ABC", "a longer text " * 3),
)


def _last_comparisons(sent: Sent) -> Iterator[Comparison]:
    """The latest first."""
    feedback = sent.reply.feedback
    return reversed(feedback.comparisons[-_LAST_COMPARISONS:] if feedback else ())


class Repairs:
    """Each way of changing a draft returns False when it has nothing left to try."""

    def __init__(self, session: Session, operation: Operation) -> None:
        self._session, self._operation = session, operation
        self._drafter = Drafter(session, operation)
        self._avoided = False
        self._fixes: dict[Address, Tree] = {}
        self._tried: dict[Address, list[Tree]] = {}
        self._best: tuple[int, dict[Address, Tree]] = (-(10**9), {})

    def apply(self, draft: Draft) -> Draft:
        for address, value in self._fixes.items():
            shape = self._operation.shape_at(address)
            # An empty container, like a stock file, was only a way to learn what belongs in it.
            if not (value in ({}, [{}], *UPLOADS) and (shape.items or shape).properties):
                draft = draft.put(address, value)
        return draft

    def avoid_conflict(self, draft: Draft, sent: Sent) -> bool:
        """What worked once is refused as a duplicate, so it must differ each time."""
        reply = sent.reply
        is_conflict = reply.status == 409 or (reply.is_json and _CONFLICT.search(reply.text[:600]))
        if not is_conflict or self._avoided:
            return False
        self._avoided, before = True, len(self._fixes)
        for address, value in fields(draft.parts):
            shape = self._operation.shape_at(address)
            is_named = split_name(name_of(address))[1] in NAMES or name_of(address) in reply.text
            is_date = isinstance(value, str) and value[:2] == DATE[:2]
            is_free = address[0] == "body" and not shape.enum and not is_branch(value)
            if is_free and (is_named or is_date) and isinstance(value, str | int):
                self._fixes[address] = unrepeating(value, shape)
        return len(self._fixes) > before

    def use_own_account(self, draft: Draft) -> bool:
        """A form that takes a password may want a real one."""
        named = {address: words_of(name_of(address)) for address, _ in fields(draft.parts)}
        passwords = [address for address, words in named.items() if words == ("password",)]
        logged_in = len(self._session.bench.runner.identities) > 1
        if not passwords or passwords[0] in self._tried or not logged_in:
            return False
        self._tried[passwords[0]] = []
        for address, words in named.items():
            if address[0] == "body" and words in (("password",), ("username",), ("email",)):
                self._fixes[address] = Own(words[0])
        return True

    def _complaints(self, sent: Sent) -> list[Complaint]:
        reply = sent.reply
        if reply.status >= 500 or ("html" in reply.media_type and len(reply.body) > 1000):
            return []
        where = "body" if sent.entry.step.inputs.encoding != "none" else "query"
        parts = parts_of(sent.entry.step.inputs)
        return read_complaints(reply.json, reply.text, parts | {"path": {}}, where)

    def answer_complaints(self, draft: Draft, sent: Sent) -> bool:
        changed = False
        for complaint in {c.address: c for c in self._complaints(sent)}.values():
            address = complaint.address
            if draft.get(address) is MISSING and len(address) > 1 and address not in self._fixes:
                self._learn(address, draft)
                choices = [self._drafter.value_at(address)]
            elif draft.get(address) is MISSING and address not in self._fixes:
                continue
            else:
                choices = [*complaint.suggestions(), *self._members_for(address, sent)]
                choices += self._alternatives(address, blamed=True)
                is_optional = address[-1] not in self._operation.shape_at(address[:-1]).required
                if is_optional and len(self._tried.get(address, ())) >= _TRIES_FOR_AN_OPTION:
                    choices.insert(0, MISSING)
            changed |= self._change(address, choices, draft)
        return changed

    def _members_for(self, address: Address, sent: Sent) -> list[Tree]:
        """What the code last looked for this field's value among, if it was not there."""
        for comparison in _last_comparisons(sent):
            if comparison.op == "in" and holds(comparison) is False:
                return self._substitutions(sent).for_values(comparison).get(address, [])[:2]
        return []

    def _substitutions(self, sent: Sent) -> Substitutions:
        return Substitutions(parts_of(sent.entry.step.inputs), self._session.bench.runner.redact)

    def _learn(self, address: Address, draft: Draft) -> None:
        places: dict[str | int, Location] = {"query": "query", "headers": "header"}
        place = places.get(address[0], "json" if draft.encoding == "json" else "form")
        self._operation.learn(
            place, ".".join("*" if isinstance(k, int) else k for k in address[1:])
        )

    def _change(self, address: Address, choices: list[Tree], draft: Draft) -> bool:
        tried = self._tried.setdefault(address, [])
        tried.append(draft.get(address))
        for choice in choices:
            if not any(type(choice) is type(old) and choice == old for old in tried):
                self._fixes[address] = choice
                return True
        return False

    def _alternatives(self, address: Address, *, blamed: bool = False) -> Iterator[Tree]:
        shape = self._operation.shape_at(address)
        if (proven := self._session.proven.get(name_of(address), MISSING)) is not MISSING:
            yield [proven] if shape.kind == "array" and not isinstance(proven, list) else proven
        yield from shape.enum[:4]
        yield from shape.examples[:2]
        wants = self._session.pool.identifiers()[:4]
        is_id = split_name(name_of(address))[1] in KEYS
        if shape.kind == "any" and not is_id and not blamed:
            yield 2
        is_loose = shape.kind == "string" and not (self._operation.declared or shape.format)
        if shape.kind in ("any", "integer") or is_id or (is_loose and blamed):
            yield from wants
        if shape.kind == "array":
            yield from ([want] for want in wants)
        if address[-1] not in self._operation.shape_at(address[:-1]).required:
            yield MISSING
        if shape.kind in ("integer", "number"):
            yield from (1, 0, 100, 5, 1000)
        elif shape.kind in ("any", "string"):
            yield from (v for v in _OTHER_KINDS if shape.kind == "any" or isinstance(v, str))
        yield from (self._drafter.value_at(address, varied=True) for _ in range(2))

    def follow_comparisons(self, draft: Draft, sent: Sent) -> bool:
        """The last comparison that an input reached is the likeliest to have refused it."""
        found = self._substitutions(sent)
        for comparison in _last_comparisons(sent):
            for address, values in found.for_values(comparison).items():
                is_known = isinstance(draft.get(address), Want | Own)
                is_open = not is_known and len(self._tried.get(address, ())) < 4
                if is_open and self._change(address, values, draft):
                    return True
        return False

    def climb(self, draft: Draft, sent: Sent) -> bool:
        """With nothing blamed, change one field at a time and keep what gets further."""
        score = len(features_of(sent.reply)) - 100 * (sent.page.errors if sent.page else 0)
        if score > self._best[0]:
            self._best = (score, dict(self._fixes))
        self._fixes = dict(self._best[1])
        leaves = [a for a, value in fields(draft.parts) if a[0] != "path" and not is_branch(value)]
        for address in sorted(leaves, key=lambda address: len(self._tried.get(address, ()))):
            if self._change(address, list(self._alternatives(address)), draft):
                return True
        return False
