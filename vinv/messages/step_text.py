"""A step of a case, in one line for a person."""

import json

from vinv.messages.case import ANONYMOUS, Json, Step

INPUT_CHARS_SHOWN = 100


def step_line(step: Step) -> str:
    inputs = step.inputs
    named = {**inputs.path, **inputs.query, **inputs.headers}
    sent = [f"{name}={_value(value)}" for name, value in named.items()]
    if inputs.encoding != "none":
        sent.append(_value(inputs.body))
    shown = " ".join(sent)
    if len(shown) > INPUT_CHARS_SHOWN:
        shown = shown[:INPUT_CHARS_SHOWN] + "..."
    who = "" if step.identity == ANONYMOUS else f" as {step.identity}"
    return f"{step.unit}{who}  {shown}".rstrip()


def _value(value: Json) -> str:
    match value:
        case {"$from": str(reference)} if (index := reference.split()[0]).isdigit():
            return f"<from step {int(index) + 1}>"
        case {"$identity": str(reference)}:
            return f"<{reference}>"
        case dict():
            return "{" + ", ".join(f"{json.dumps(k)}: {_value(v)}" for k, v in value.items()) + "}"
        case list():
            return "[" + ", ".join(map(_value, value)) + "]"
    return json.dumps(value)
