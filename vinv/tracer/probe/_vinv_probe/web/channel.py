"""The socket to the exerciser; `vinv.messages.feedback` describes its frames."""

import _socket
import _thread
import json
import os
from typing import Any

from .. import config

_SEND_TIMEOUT_S = 2.0


class _Channel:
    def __init__(self) -> None:
        # The C-level socket and lock: gevent does not replace them, containment does not see them.
        self._socket: _socket.socket | None = None
        self._lock = _LOCK_TYPE()

    def send(self, frame: dict[str, Any]) -> None:
        """Lose the frame rather than disturb the app."""
        body = json.dumps(frame, ensure_ascii=False, default=str).encode("utf-8", "replace")
        data = len(body).to_bytes(4, "big") + body
        with self._lock:
            if not self._try_send(data):  # a new listener may have taken the old one's place
                self._try_send(data)

    def _try_send(self, data: bytes) -> bool:
        try:
            if self._socket is None:
                self._socket = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
                self._socket.settimeout(_SEND_TIMEOUT_S)
                self._socket.connect(config.feedback_socket or "")
            self._socket.sendall(data, getattr(_socket, "MSG_NOSIGNAL", 0))
        except OSError:
            self._close()
            return False
        return True

    def _close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def after_fork(self) -> None:
        self._close()
        self._lock = _LOCK_TYPE()


_LOCK_TYPE = _thread.allocate_lock
_channel = _Channel()
os.register_at_fork(after_in_child=_channel.after_fork)
send = _channel.send
