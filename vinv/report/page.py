"""The report as one HTML document, which may load nothing."""

import base64
import hashlib
from importlib.resources import files
from string import Template

from vinv.messages.advice import ADVICE_KINDS
from vinv.messages.base import Record
from vinv.messages.codec import to_json
from vinv.messages.dossier import Dossier
from vinv.messages.report import IGNORED
from vinv.report.kinds import KINDS

_STYLES = ("base.css", "views.css")
# They share one scope, and the last starts the page.
_SCRIPTS = (
    *("dom.js", "markers.js", "parts.js", "overview.js"),
    *("findings.js", "measures.js", "episodes.js", "records.js", "learning.js"),
    *("journey.js", "calls.js", "form.js"),
    *("graph_model.js", "graph_layout.js", "graph.js", "graph_side.js", "app.js"),
)


class PageData(Record):
    dossier: Dossier
    live: bool = False
    revision: str = ""
    kinds: dict[str, str] = {}
    advice_kinds: tuple[str, ...] = ADVICE_KINDS
    ignored_reason: str = IGNORED


def page_data(dossier: Dossier, revision: str = "") -> PageData:
    """With a `revision`, the page follows the server that sent it, and offers the form."""
    return PageData(dossier, bool(revision), revision, KINDS)


def html(data: PageData) -> str:
    style, script = _joined(_STYLES), _joined(_SCRIPTS)
    policy = (
        f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}; "
        f"img-src data:; base-uri 'none'; form-action 'none'"
    )
    return Template(_asset("page.html")).substitute(
        policy=policy + ("; connect-src 'self'" if data.live else ""),
        style=style,
        script=script,
        # Without `<`, no text can end the element that holds it.
        data=to_json(data).decode().replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text(encoding="utf-8")


def _joined(names: tuple[str, ...]) -> str:
    return "\n".join(map(_asset, names))


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
