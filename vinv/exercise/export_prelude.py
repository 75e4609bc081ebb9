"""Repeats faults that vinv found. Each test fails until its fault is fixed.

Start the service on fresh, disposable data, since the tests write to it. Then:

    BASE_URL=http://127.0.0.1:8000 pytest THIS_FILE
"""

import base64
import http.client
import json
import os
import re
import secrets
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote, unquote, urlsplit

BASE_URL = urlsplit(os.environ.get("BASE_URL", "http://127.0.0.1:8000"))


@dataclass(repr=False)
class Answer:
    status: int
    head: str
    text: str

    def __repr__(self) -> str:
        return f"{self.status} {self.text[:200]!r}"

    def pick(self, *keys: str) -> Any:
        value = json.loads(self.text)
        for key in keys:
            value = value[int(key) if isinstance(value, list) else key]
        return value


class Browser:
    """Keeps cookies, and follows no redirect. Strings hold bytes, one to a character."""

    def __init__(self) -> None:
        self.cookies: dict[str, str] = {}

    def send(
        self,
        method: str,
        target: str,
        headers: dict[str, str] | None = None,
        body: str = "",
        timeout: float = 30,
    ) -> Answer:
        """Raises if the connection drops or the answer does not come in time."""
        headers = {"accept": "*/*", "user-agent": "vinv", **(headers or {})}
        cookies = [f"{name}={value}" for name, value in self.cookies.items()]
        if cookies:
            headers["cookie"] = "; ".join(filter(None, [*cookies, headers.get("cookie")]))
        secure = BASE_URL.scheme == "https"
        kind = http.client.HTTPSConnection if secure else http.client.HTTPConnection
        connection = kind(BASE_URL.netloc, timeout=timeout)
        try:
            connection.request(method, BASE_URL.path.rstrip("/") + target, body or None, headers)
            response = connection.getresponse()
            text = response.read().decode("utf-8", "replace")
        finally:
            connection.close()
        for cookie in response.headers.get_all("set-cookie", []):
            name, _, value = cookie.partition(";")[0].partition("=")
            self.cookies[name] = value
            if value in ("", '""'):
                del self.cookies[name]
        return Answer(response.status, str(response.headers), text)

    def csrf_token(self, pages: list[str], cookie: str = "", pattern: str = "") -> str:
        for page in pages:
            answer = self.send("GET", page)
            for _ in range(4):
                if onward := re.search(r"(?im)^location: (?:https?://[^/]+)?(/\S*)", answer.head):
                    answer = self.send("GET", onward[1].removeprefix(BASE_URL.path.rstrip("/")))
            if cookie in self.cookies:
                return unquote(self.cookies[cookie])
            if pattern and re.search(pattern, answer.text):
                return last_match(pattern, answer.text)
        return ""


def fresh() -> str:
    return secrets.token_hex(3)


def setting(name: str) -> str:
    assert name in os.environ, f"Set {name}: this test uses one of the service's own accounts."
    return os.environ[name]


def last_match(pattern: str, text: str) -> str:
    found: list[str] = re.findall(pattern, text)
    assert found, f"nothing in the answer matches {pattern}"
    return found[-1]


def types_at(value: Any, keys: list[str]) -> set[str]:
    if not keys:
        return {type(value).__name__}
    if isinstance(value, list) and keys[0] == "*":
        return {name for item in value for name in types_at(item, keys[1:])}
    if isinstance(value, dict):
        return types_at(value[keys[0]], keys[1:]) if keys[0] in value else {"missing"}
    return set()


def in_bytes(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value)
    return text.encode("utf-8", "surrogatepass").decode("latin-1")


def in_url(value: Any) -> str:
    return quote(in_bytes(value), safe="", encoding="latin-1")


def basic(username: Any, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()
