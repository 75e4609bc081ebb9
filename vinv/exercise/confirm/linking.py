"""Turns ids that a case guessed right into references, so that it also works on other data."""

from collections.abc import Sequence

from msgspec.structs import replace

from vinv.exercise.explore.nouns import key_of, noun_of
from vinv.exercise.inputs.draft import inputs_of, parts_of, put
from vinv.exercise.wire import Reply
from vinv.messages.case import FROM_STEP, Case, Step


def with_references(case: Case, replies: Sequence[Reply]) -> Case:
    """`replies` are from a reset world, where the case that is returned sends the same."""
    steps = list(case.steps)
    for number, step in enumerate(case.steps):
        parts = parts_of(step.inputs)
        for name in step.inputs.path:
            for source, maker in enumerate(zip(case.steps[:number], replies, strict=False)):
                if _has_made(*maker, step, name):
                    parts = put(parts, ("path", name), {FROM_STEP: f"{source} body /id"})
                    steps[number] = replace(step, inputs=inputs_of(parts, step.inputs.encoding))
    return Case(tuple(steps))


def _has_made(maker: Step, reply: Reply, user: Step, parameter: str) -> bool:
    """As `POST /trips` has made the 1 in `GET /trips/1`, if it answered with that id."""
    noun = key_of(user.path, parameter)[0]
    is_maker = maker.method == "POST" and noun_of(maker.path) == noun and reply.normal
    made = reply.json.get("id") if is_maker and isinstance(reply.json, dict) else None
    return made is not None and str(made) == str(user.inputs.path[parameter])
