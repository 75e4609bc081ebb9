class AskFailed(Exception):
    """No answer came. The message may or may not have been acted on."""


class ActorDown(AskFailed):
    """The actor ended before it answered, or is not coming back."""


class AskTimedOut(AskFailed):
    pass


class Refused(Exception):
    """The actor declined, and carries on. Its arguments are strings."""


class Crashed(Exception):
    """Ends an actor for a reason that needs no traceback."""


class GaveUp(Exception):
    """A supervisor's children restarted too often."""


def first_leaf(error: BaseException) -> BaseException:
    """The exception itself, without the groups that task groups put around it."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return error
