"""Serves the report on loopback, to whoever holds its token."""

import hmac
import secrets
import socket
import threading
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

import anyio
import msgspec
import uvicorn
from anyio import to_thread
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from vinv.messages.codec import from_json, to_json
from vinv.messages.dossier import CaseDraft
from vinv.messages.errors import VinvError
from vinv.messages.text import printable
from vinv.operations import dossier as operations
from vinv.report.page import PageData, html, page_data
from vinv.workspace.layout import Workspace

ADDRESS = "127.0.0.1"
MAX_BODY = 64 * 1024
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
}


class ReportServer:
    """The token is never a cookie, since a browser shares those among all ports of a host."""

    def __init__(self, workspace: Workspace, port: int, notes: Sequence[str] = ()) -> None:
        self._workspace, self._notes = workspace, notes
        self._token = secrets.token_urlsafe(32)
        self._latest: PageData | None = None
        self._gathering, self._saving = threading.Lock(), threading.Lock()
        try:
            self._socket = socket.create_server((ADDRESS, port))
        except OSError as error:
            raise VinvError(
                f"Cannot listen on port {port}: {error.strerror}.",
                "Leave out --port for a free one.",
            ) from None
        port = self._socket.getsockname()[1]
        self._hosts = (f"{ADDRESS}:{port}", f"localhost:{port}")
        self.url = f"http://{self._hosts[0]}/?token={self._token}"

    async def serve(self) -> None:
        """Until cancelled."""
        routes = [
            Route("/", self._page),
            Route("/changes", self._changes),
            Route("/cases", self._save, methods=["POST"]),
        ]
        app = Starlette(routes=routes, middleware=[Middleware(BaseHTTPMiddleware, self._guard)])
        config = uvicorn.Config(
            app, log_config=None, log_level="error", lifespan="off", ws="none", proxy_headers=False
        )
        server = _Server(config)
        try:
            await server.serve([self._socket])
        finally:
            with anyio.move_on_after(2, shield=True):
                if server.started:
                    await server.shutdown([self._socket])
            self._socket.close()

    async def _guard(
        self, request: Request, proceed: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        try:
            response = self._refusal(request) or await proceed(request)
        except VinvError as error:
            response = _error(422, str(error))
        response.headers.update(_HEADERS)
        return response

    def _refusal(self, request: Request) -> Response | None:
        host, origin = request.headers.get("host"), request.headers.get("origin")
        if host not in self._hosts:
            return _error(403, "This server answers only under its loopback address.")
        is_read = request.method in ("GET", "HEAD")
        if origin != f"http://{host}" and (origin is not None or not is_read):
            return _error(403, "This server answers only its own page.")
        given = request.headers.get("authorization", "").removeprefix("Bearer ")
        given = given or (request.query_params.get("token", "") if is_read else "")
        if not hmac.compare_digest(given.encode(), self._token.encode()):
            return _error(401, "Open the address that `vinv report --serve` printed.")
        return None

    def _current(self) -> PageData:
        with self._gathering:
            revision = operations.revision(self._workspace)
            if self._latest is None or self._latest.revision != revision:
                self._latest = page_data(operations.dossier(self._workspace, self._notes), revision)
            return self._latest

    def _page(self, request: Request) -> Response:
        return HTMLResponse(html(self._current()))

    def _changes(self, request: Request) -> Response:
        current = self._current()
        return _json({} if current.revision == request.query_params.get("since") else current)

    async def _save(self, request: Request) -> Response:
        body = b""
        try:
            async for chunk in request.stream():
                if len(body := body + chunk) > MAX_BODY:
                    return _error(413, f"A case may take up to {MAX_BODY // 1024} kB here.")
            draft = from_json(body, CaseDraft)
        except (msgspec.DecodeError, UnicodeError, RecursionError, ClientDisconnect) as error:
            return _error(400, f"That is not a case: {error}.")
        return _json({"saved": await to_thread.run_sync(self._add, draft)})

    def _add(self, draft: CaseDraft) -> str:
        with self._saving:
            return operations.add_case(self._workspace, draft)


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They belong to the command."""
        yield


def _json(document: object, status: int = 200) -> Response:
    return Response(to_json(document), status, media_type="application/json")


def _error(status: int, problem: str) -> Response:
    return _json({"error": printable(problem)}, status)
