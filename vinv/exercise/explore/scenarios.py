"""Runs the user's written cases, so that what only they can reach is explored too."""

from urllib.parse import parse_qsl

from vinv.exercise.bank.written import WrittenCase
from vinv.exercise.catalog import Operation
from vinv.exercise.catalog.model import outline
from vinv.exercise.explore.journal import Ref, Thing
from vinv.exercise.explore.scene import Scene, Sent
from vinv.exercise.explore.session import Session
from vinv.exercise.explore.unit import Unit
from vinv.exercise.inputs.draft import RECORDED, Cause, Draft, Tree, Want, parts_of, transform
from vinv.exercise.wire.references import UnresolvedError, parse_from
from vinv.messages.case import FROM_STEP, Step


def play_scenario(session: Session, written: WrittenCase) -> str:
    """Why it could not be run to its end; empty if it was."""
    scene, earlier = Scene(closely=True), list[Sent]()
    for number, step in enumerate(written.case.steps, 1):
        unit, parts = _place(session, step)
        if not unit.active:
            return f"{unit.id} is left alone, since {unit.skipped or 'the app does not serve it'}"
        try:
            parts = transform(parts, lambda _, leaf: _refer(session, leaf, earlier, scene))
        except UnresolvedError as error:
            return str(error)
        is_recorded = written.provokes and number < len(written.case.steps)
        causes = (Cause(RECORDED),) if is_recorded else ()
        sent = session.send(unit, Draft(parts, step.inputs.encoding, step.identity, causes), scene)
        if sent.reply.outcome == "not-sent":
            return sent.reply.detail
        if sent.seed and not sent.failed:
            unit.written.append(sent.seed)
        earlier.append(sent)
    return ""


def _place(session: Session, step: Step) -> tuple[Unit, dict[str, Tree]]:
    """The unit of a step whose author may have spelt its path in another way."""
    catalog, parts = session.catalog, parts_of(step.inputs)
    path, _, query = step.path.partition("?")
    parts["query"] = dict(parse_qsl(query, keep_blank_values=True)) | parts["query"]
    written = Operation(step.method, path)
    for operation in catalog.operations.values():
        if operation.method == step.method and outline(operation.path) == outline(path):
            values = (parts["path"][name] for name in written.parameters)
            parts["path"] = dict(zip(operation.parameters, values, strict=True))
            return session.unit_of(operation), parts
    if not written.parameters and (matched := catalog.match(step.method, path)):
        return session.unit_of(matched[0]), parts | {"path": matched[1]}
    return session.unit_of(catalog.add(written)), parts


def _refer(session: Session, leaf: Tree, earlier: list[Sent], scene: Scene) -> Tree:
    """A reference to an earlier answer becomes a want for the resource that holds the value."""
    if not (isinstance(leaf, dict) and FROM_STEP in leaf):
        return leaf
    number, source = parse_from(leaf[FROM_STEP])
    sent, selector = earlier[number], leaf[FROM_STEP].partition(" ")[2]
    value = source.read(sent.reply)
    for thing in sent.made:
        for attribute, ref in thing.refs.items():
            if ref.selector == selector and scene.focus.get(thing.noun) is thing:
                return Want(thing.noun, attribute)
    want = Want(f"{sent.entry.step.unit} {number}", selector)
    thing = scene.focus.setdefault(want.noun, Thing(want.noun, sent.entry.step.identity, {}))
    thing.refs[selector] = Ref(value, thing, sent.entry, selector)
    session.pool.add(thing)
    return want
