"""Keeps the requests that reached something new: to be varied, and to be banked."""

from collections.abc import Hashable

from vinv.exercise.bank.build import Collector
from vinv.exercise.explore.journal import case_of
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.unit import Seed, Unit, features_of
from vinv.exercise.inputs.draft import ORDINARY, Draft, parts_of
from vinv.messages.case import Case

MAX_SEEDS = 80  # of one unit, beyond those that reached what no unit had
_MAX_KEPT_BYTES = 200_000
_MAX_BANKED_S = 1.0


class Corpus:
    def __init__(self) -> None:
        self.new_seeds: list[Seed] = []  # drained by the explorer
        self.discoveries = 0
        self.collector = Collector()
        self._features: set[Hashable] = set()

    def consider(self, unit: Unit, draft: Draft, scene: Scene, sent: Sent, *, keep: bool) -> None:
        """With `keep`, the request is a seed even if it reached nothing new."""
        reply, is_plain = sent.reply, not draft.is_hostile
        if reply.outcome != "answered":
            return
        features = features_of(reply) | {(unit.id, reply.status, sent.accepted)}
        becomes_base = sent.accepted and is_plain and unit.base is None and not sent.failed
        # A field's first value shows which comparisons it feeds, even on a path taken before.
        filled = {c.address for c in draft.causes if is_plain and c.label == ORDINARY}
        # Arithmetic is solved only from a plain request, and a hostile one may have come first.
        comparisons = reply.feedback.comparisons if reply.feedback else ()
        sites = {comparison.site for comparison in comparisons if is_plain}
        is_known = features <= unit.features and filled <= unit.filled and sites <= unit.plain_sites
        if is_known and not (keep or becomes_base):
            return
        sent.seed = seed = Seed(
            unit,
            draft,
            tuple(scene.moves),
            sent.accepted,
            parts_of(sent.entry.step.inputs),
            comparisons,
            len(features),
            is_new_path=not features <= unit.features,
            first_anywhere=not features <= self._features,
            is_early=unit.base is None and not sent.accepted,
        )
        self._features |= features
        unit.features |= features
        unit.filled |= filled
        unit.plain_sites |= sites
        self.discoveries += seed.first_anywhere
        if becomes_base:
            unit.base = seed
            self.collector.supersede(unit.id)
        if becomes_base or seed.first_anywhere or len(unit.seeds) < MAX_SEEDS:
            self.new_seeds.append(seed)
            if not (sent.failed and draft.causes):
                unit.seeds.append(seed)

    def offer_to_bank(self, scene: Scene, sent: Sent) -> None:
        entry, reply = sent.entry, sent.reply
        if (sent.seed or entry.changed) and len(reply.body) <= _MAX_KEPT_BYTES:
            entry.reply = reply
        entries = scene.story() if sent.seed and reply.seconds < _MAX_BANKED_S else []
        replies = [earlier.reply for earlier in entries if earlier.reply]
        if entries and len(replies) == len(entries):
            self.collector.offer(case_of(entries), replies)
        else:
            self.collector.sample(Case((entry.step,)), [reply])
