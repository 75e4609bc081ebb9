"""Stands in for the server behind an HTTP call, so that the client library reacts as it would.

A time-out is offered only to a call that has set one.
"""

import errno
import functools
import io
import os
from typing import Any

from ..imports import when_imported
from .injecting import fault_due

_ERROR_PAGE = b"<html><body><h1>503 Service Unavailable</h1></body></html>"
_HALF_A_BODY = b'{"data": [{"na'
# status, type, declared length and body
_ANSWERS = {
    "unavailable": (503, "text/html", len(_ERROR_PAGE), _ERROR_PAGE),
    "empty": (200, "application/json", 0, b""),
    "truncated": (200, "application/json", 2 * len(_HALF_A_BODY), _HALF_A_BODY),
}


@functools.cache
def install() -> None:
    for module in ("http.client", "urllib3.connection"):
        when_imported(module, _patch_connections)
    for module in ("httpx", "httpx2"):
        when_imported(module, _patch_httpx)
    when_imported("aiohttp.client", _patch_aiohttp)


def _due(has_timeout: bool, answers: bool = True) -> str:
    faults = ["refused", *["timeout"] * has_timeout, *(_ANSWERS if answers else ())]
    return fault_due("http", faults)


class _Silence(io.RawIOBase):
    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        raise TimeoutError("timed out")


class _Socket:
    """As much of a socket as `http.client` and urllib3 use."""

    def __init__(self, fault: str) -> None:
        self._fault = fault

    def makefile(self, *args: object, **kwargs: object) -> io.BufferedIOBase:
        if self._fault == "timeout":
            return io.BufferedReader(_Silence())
        status, media_type, length, body = _ANSWERS[self._fault]
        head = f"HTTP/1.1 {status} -\r\nContent-Type: {media_type}\r\nContent-Length: {length}\r\n"
        return io.BytesIO(f"{head}Connection: close\r\n\r\n".encode() + body)

    def _ignore(self, *args: object) -> None:
        pass

    sendall = settimeout = setsockopt = shutdown = close = _ignore


def _patch_connections(module: Any) -> None:
    for owner in (module.HTTPConnection, module.HTTPSConnection):
        owner.connect = _connecting(owner.connect)


def _connecting(plain: Any) -> Any:
    @functools.wraps(plain)
    def connect(self: Any) -> None:
        fault = _due(isinstance(self.timeout, int | float))
        if fault == "refused":
            raise ConnectionRefusedError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        if fault:
            self.sock, self.is_verified = _Socket(fault), True
        else:
            plain(self)

    return connect


def _patch_httpx(httpx: Any) -> None:
    plain = httpx.HTTPTransport.handle_request
    plain_async = httpx.AsyncHTTPTransport.handle_async_request

    def injected(request: Any) -> Any:
        fault = _due(request.extensions.get("timeout", {}).get("read") is not None)
        if fault == "refused":
            raise httpx.ConnectError(os.strerror(errno.ECONNREFUSED), request=request)
        if fault == "timeout":
            raise httpx.ReadTimeout("timed out", request=request)
        if fault == "truncated":
            raise httpx.RemoteProtocolError("peer closed connection", request=request)
        if not fault:
            return None
        status, media_type, _, body = _ANSWERS[fault]
        headers = {"content-type": media_type}
        return httpx.Response(status, headers=headers, stream=httpx.ByteStream(body))

    def handle(self: Any, request: Any) -> Any:
        return injected(request) or plain(self, request)

    async def handle_async(self: Any, request: Any) -> Any:
        return injected(request) or await plain_async(self, request)

    httpx.HTTPTransport.handle_request = handle
    httpx.AsyncHTTPTransport.handle_async_request = handle_async


def _patch_aiohttp(client: Any) -> None:
    import asyncio

    plain = client.ClientSession._request

    async def request(*args: Any, **kwargs: Any) -> Any:
        fault = _due(has_timeout=True, answers=False)  # a session has one by default
        if fault == "refused":
            raise client.ClientOSError(errno.ECONNREFUSED, os.strerror(errno.ECONNREFUSED))
        if fault == "timeout":
            raise asyncio.TimeoutError
        return await plain(*args, **kwargs)

    client.ClientSession._request = request
