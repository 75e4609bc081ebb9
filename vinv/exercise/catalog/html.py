"""The links, forms and error notes of an HTML page."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from urllib.parse import urljoin, urlsplit

from lxml import etree  # type: ignore[import-untyped]

from vinv.messages.case import Encoding

MAX_PAGE_CHARACTERS = 400_000
_LOCAL_HOSTS = (None, "localhost", "127.0.0.1", "::1")
_FORM_END, _FORM_END_MARK = re.compile(r"</form(?=[\s>])", re.I), "end-of-form"
_ERROR_CLASS = re.compile("error|invalid-feedback|is-invalid|alert-danger")


@dataclass
class Control:
    name: str
    type: str  # an input's type, or select, multiple, textarea
    value: str | None = None
    required: bool = False
    options: list[str] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)


@dataclass
class Form:
    method: str
    action: str  # path and query
    encoding: Encoding
    controls: list[Control] = field(default_factory=list)


@dataclass
class Page:
    links: list[str] = field(default_factory=list)  # path and query, on the same host
    forms: list[Form] = field(default_factory=list)
    errors: int = 0  # elements styled as errors


@lru_cache(maxsize=2048)
def local_target(base: str, reference: str, host: str | None = None) -> str | None:
    """The path and query that `reference` means on the page `base`; None if it leaves the app."""
    try:
        parts = urlsplit(urljoin(base, reference.strip()))
        if parts.scheme not in ("", "http", "https") or parts.hostname not in (*_LOCAL_HOSTS, host):
            return None
    except ValueError:
        return None
    return (parts.path or "/") + (f"?{parts.query}" if parts.query else "")


def path_of(target: str) -> str:
    return target.partition("?")[0]


def parse_page(text: str, url: str, host: str | None = None) -> Page:
    reader = _PageReader(url, host)
    # As in a browser, only its own end tag ends a form. lxml would end it at a stray `</div>` too.
    marked = _FORM_END.sub(f"<br {_FORM_END_MARK} ", text[:MAX_PAGE_CHARACTERS])
    parser = etree.HTMLParser(target=reader, encoding="utf-8", huge_tree=True)
    parser.feed(marked.encode(errors="replace"))
    parser.close()
    return reader.page


class _PageReader:
    """A target for lxml's parser, which calls its public methods."""

    def __init__(self, url: str, host: str | None) -> None:
        self.page = Page()
        self._url, self._host = url, host
        self._form: Form | None = None
        self._open: Control | None = None  # a select or textarea

    def start(self, tag: str, attributes: dict[str, str]) -> None:
        if "class" in attributes and _ERROR_CLASS.search(attributes["class"]):
            self.page.errors += 1
        if tag == "a" and attributes.get("href", "#")[:1] != "#":
            if link := local_target(self._url, attributes["href"], self._host):
                self.page.links.append(link)
        elif tag == "form":
            self._start_form(attributes)
        elif _FORM_END_MARK in attributes:
            self._form = self._open = None
        elif tag == "option" and self._open:
            self._open.options.append(attributes.get("value", ""))
            if "selected" in attributes:
                self._open.value = attributes.get("value", "")
        elif tag in ("input", "select", "textarea", "button") and self._form:
            self._add_control(self._form, tag, attributes)

    def end(self, tag: str) -> None:
        if tag == "textarea" and self._open and self._open.value:
            self._open.value = self._open.value.strip()
        if tag in ("select", "textarea"):
            self._open = None

    def data(self, data: str) -> None:
        if self._open and self._open.type == "textarea":
            self._open.value = (self._open.value or "") + data

    def close(self) -> None:
        self.page.links = list(dict.fromkeys(self.page.links))

    def _start_form(self, attributes: dict[str, str]) -> None:
        action = local_target(self._url, attributes.get("action", ""), self._host)
        if action is None:
            self._form = None
            return
        posts = attributes.get("method", "").upper() == "POST"
        encoding: Encoding = "multipart" if "multipart" in attributes.get("enctype", "") else "form"
        self._form = Form("POST" if posts else "GET", action, encoding if posts else "none")
        self.page.forms.append(self._form)

    def _add_control(self, form: Form, tag: str, attributes: dict[str, str]) -> None:
        name = attributes.get("name")
        if not name or "disabled" in attributes:
            return
        usual = {"input": "text", "button": "submit"}.get(tag, tag)
        kind = "multiple" if tag == "select" and "multiple" in attributes else usual
        kind = attributes.get("type", kind).lower() if tag in ("input", "button") else kind
        control = Control(name, kind, attributes.get("value"), "required" in attributes)
        control.attributes = dict(attributes)
        if kind in ("radio", "checkbox"):
            value = attributes.get("value", "on")
            control = next((c for c in form.controls if c.name == name), control)
            control.options.append(value)
            if "checked" in attributes:
                control.value = value
            elif len(control.options) == 1:
                control.value = None
        if not any(control is known for known in form.controls):
            form.controls.append(control)
        self._open = control if tag in ("select", "textarea") else None
