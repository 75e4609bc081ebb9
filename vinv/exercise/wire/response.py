"""Reads one response from the bytes of a connection."""

import zlib

import httptools

from vinv.exercise.wire.reply import Outcome, Reply

MAX_RESPONSE_BYTES = 16 * 2**20


class ResponseReader:
    """The `on_` methods are the parser's callbacks."""

    def __init__(self, method: str) -> None:
        self._parser = httptools.HttpResponseParser(self)
        self._head_only = method == "HEAD"
        self._headers: dict[str, str] = {}
        self._cookies: list[str] = []
        self._chunks: list[bytes] = []
        self._informational = 0
        self.status = 0
        self.received = 0
        self.complete = False
        self.keep_alive = False
        self.garbled = ""

    def feed(self, data: bytes) -> None:
        self.received += len(data)
        try:
            self._parser.feed_data(data)
        except httptools.HttpParserUpgrade:
            self.status, self.complete, self.keep_alive = 101, True, False
        except httptools.HttpParserError as error:
            self.keep_alive = False
            if not self.complete:
                self.garbled = f"the answer is not valid HTTP: {error}"

    def end_of_stream(self) -> None:
        """Without a length or chunks, closing the connection is how a body ends."""
        self.status = self.status or self._informational
        framed = "content-length" in self._headers or "transfer-encoding" in self._headers
        self.complete = 0 < self.status < 200 or (self.status > 0 and not framed)

    @property
    def is_event_stream(self) -> bool:
        return self._headers.get("content-type", "").startswith("text/event-stream")

    def reply(self, outcome: Outcome, detail: str = "") -> Reply:
        body = b"".join(self._chunks)
        if self._headers.get("content-encoding") in ("gzip", "deflate"):
            body = _inflate(body)
        truncated = outcome == "answered" and not self.complete
        return Reply(outcome, detail, self.status, self._headers, self._cookies, body, truncated)

    def on_message_begin(self) -> None:
        if self.complete:
            self.keep_alive = False
            raise ValueError("bytes after the end of the response")
        self._headers = {}

    def on_header(self, raw_name: bytes, raw_value: bytes) -> None:
        name, value = raw_name.decode("latin-1").lower(), raw_value.decode("latin-1").strip()
        if name == "set-cookie":
            self._cookies.append(value)
        elif name in self._headers:
            self._headers[name] += f", {value}"
        else:
            self._headers[name] = value

    def on_headers_complete(self) -> None:
        status = self._parser.get_status_code()
        if status < 200:
            self._informational = status
            return
        self.status = status
        self.keep_alive = self._parser.should_keep_alive()
        self.complete = self._head_only

    def on_body(self, chunk: bytes) -> None:
        self._chunks.append(chunk)

    def on_message_complete(self) -> None:
        self.complete = self.status > 0


def _inflate(body: bytes) -> bytes:
    try:
        return zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(body, MAX_RESPONSE_BYTES)
    except zlib.error:
        return body
