"""The text of the mail that the app writes, so that the exerciser can activate its own accounts.

It is taken as it is composed, so it does not matter how, or whether, the app then sends it.
"""

from types import ModuleType
from typing import Any

from .hooks import before

_MOST_TEXTS = 4
_LONGEST_TEXT = 50_000

# Not a request's own: a thread may write its mail after the answer has gone.
_outbox: list[str] = []


def patch_message(module: ModuleType) -> None:
    before(module.MIMEPart, "set_content", _keep)


def patch_mime_text(module: ModuleType) -> None:
    before(module.MIMEText, "__init__", _keep)


def patch_smtplib(module: ModuleType) -> None:
    before(module.SMTP, "sendmail", lambda client, sender, to, msg, *_, **__: _keep(client, msg))


def take() -> list[str]:
    """What has been written since the last call."""
    return [_outbox.pop(0) for _ in range(len(_outbox))]


def _keep(message: object, text: Any = None, *_: Any, **__: Any) -> None:
    """A template gives a subclass of `str`, whose own methods must not run."""
    if issubclass(type(text), str) and len(_outbox) < _MOST_TEXTS:
        _outbox.append(str.__getitem__(text, slice(_LONGEST_TEXT)))
