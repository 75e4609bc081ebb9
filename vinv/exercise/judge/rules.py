"""Which answers are defects. Deliberate refusals, and what the input asked for, are not."""

import re
from collections.abc import Iterable, Iterator

from vinv.exercise.catalog import Operation
from vinv.exercise.inputs.draft import as_number, nodes, parts_of
from vinv.exercise.wire import Reply
from vinv.messages.case import Step
from vinv.messages.feedback import Fault
from vinv.messages.plan import MADE_UP

ASKED_SIZE = 10_000  # a request with a number this large may well have asked for that much work
CHOSEN_ERROR = "the app chose to answer"
_QUOTED = 120
# As SQLite, PostgreSQL and MySQL word it.
_MISSING_TABLE = re.compile(
    r"""(?:no such table: |(?<!of )relation "|Table ')(?:\w+\.)?(\w+)"""
    r"""(?:" does not exist|' doesn't exist|(?!\S))"""
)


def real_fault(reply: Reply) -> Fault | None:
    fault = reply.feedback and reply.feedback.fault
    return fault if fault and not fault.deliberate else None


def is_blocked(reply: Reply) -> bool:
    """Whether containment, rather than the app, is why a request failed."""
    if reply.feedback is None:
        return False
    fault = real_fault(reply)
    if fault and fault.blocked:
        return True
    return bool(reply.feedback.blocked) and not (fault and fault.escaped)


def missing_table(step: Step, reply: Reply) -> str:
    """The table that the code asked for in vain, unless the request supplied its name."""
    fault = real_fault(reply)
    match = _MISSING_TABLE.search(fault.message) if fault else None
    sent = (value for _, value in nodes(parts_of(step.inputs)) if isinstance(value, str))
    return match[1] if match and all(value.split()[:1] != [match[1]] for value in sent) else ""


def quotes_made_up_setting(reply: Reply) -> bool:
    fault = real_fault(reply)
    return fault is not None and MADE_UP in fault.message


def is_server_error(step: Step, reply: Reply) -> bool:
    """An app that maps an exception to any status but 500 has dealt with it on purpose."""
    if is_blocked(reply) or reply.truncated:
        return False
    fault = real_fault(reply)
    if reply.outcome != "answered":
        return fault is not None and fault.escaped
    if reply.status == 500:
        is_stated = reply.feedback is not None and reply.feedback.fault is not None
        return fault is not None or not (is_stated or _asks_for_status(step))
    return fault is not None and fault.after_handler and reply.status < 400


def _asks_for_status(step: Step) -> bool:
    return any(
        "500" in str(value).replace(":", ",").split(",")
        for _, value in nodes(parts_of(step.inputs))
        if isinstance(value, str | int)
    )


def _numbers(steps: Iterable[Step]) -> Iterator[float]:
    for step in steps:
        for _, value in nodes(parts_of(step.inputs)):
            if number := as_number(value):
                yield abs(number)


def is_cut_short(reply: Reply) -> bool:
    """The handler ran and raised nothing, yet its answer broke off."""
    if reply.outcome != "dropped" or not (reply.feedback and reply.feedback.handler_ran):
        return False
    return reply.status >= 200 and not is_blocked(reply)  # a lower status was asked for


def is_hang(steps: Iterable[Step], reply: Reply, usual: Iterable[Step] = ()) -> bool:
    """`usual` are requests that did answer: numbers that they hold too cannot be the reason."""
    if reply.outcome != "timeout" or reply.feedback is not None:
        return False  # with feedback the handler is done, as after a 1xx status
    numbers = set(_numbers(steps)) - set(_numbers(usual))
    asleep = reply.stack is None or reply.stack.sleeping  # with no stack, it cannot be ruled out
    return not any(number >= (2 if asleep else ASKED_SIZE) for number in numbers)


def is_entered(operation: Operation, reply: Reply) -> bool:
    """Whether the request got as far as this operation's handler, as well as can be told."""
    feedback = reply.feedback
    if feedback is None or (feedback.handler is None and not operation.handler_name):
        return reply.status not in (0, 404, 405) and not reply.denied
    return feedback.handler_ran and is_routed_to(operation, reply)


def is_routed_to(operation: Operation, reply: Reply) -> bool:
    """False if a path value sent the request to some other route."""
    chosen = reply.feedback and reply.feedback.handler
    if not chosen or not operation.handler_name or not operation.parameters:
        return True
    own = (operation.handler_name, operation.handler.symbol if operation.handler else "")
    return any(f"{chosen}.".startswith(f"{name}.") or name.startswith(f"{chosen}.") for name in own)


def explain_refusal(operation: Operation, step: Step, reply: Reply) -> str:
    """Why a plain request did not succeed."""
    if reply.outcome != "answered":
        return reply.detail
    if is_blocked(reply) and reply.feedback:
        return f"it needs {', '.join(reply.feedback.blocked) or 'something'}, which is out of reach"
    if reply.denied:
        answer = "a redirect to a login page" if reply.status < 400 else reply.status
        is_own = reply.feedback is not None and operation.handler and is_entered(operation, reply)
        refusal = "its handler refused every identity" if is_own else "no identity was let in"
        return f"{refusal} (the last, {step.identity}, got {answer})"
    if fault := real_fault(reply):
        return f"it answered {reply.status} after {fault.exception}"
    if reply.status == 404 and operation.parameters:
        return "no resource was found for its path (404)"
    if reply.status == 405:
        return "it does not take this method (405)"
    if reply.status >= 500 and reply.feedback and (stated := reply.feedback.fault):
        return f"{CHOSEN_ERROR} {reply.status} ({stated.message[:_QUOTED]})"
    if reply.status >= 400:
        refused = "every input tried was refused" if reply.status < 500 else "it is unavailable"
        return f"{refused} ({reply.status})"
    if not is_entered(operation, reply):
        return f"it was answered with {reply.status} before its handler ran"
    return "its form came back with errors"
