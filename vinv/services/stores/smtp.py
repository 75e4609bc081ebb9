"""A mail server that accepts any login and any message, and keeps nothing."""

import asyncio
import contextlib
import logging
import re
import shutil
import socket
import ssl
import subprocess
from typing import Any

from vinv.sandbox.jail import Jail
from vinv.services.stores.doorway import Doorway
from vinv.services.stores.server import Server, Setting

IMPLICIT_TLS_PORT = 465


class Smtp(Server):
    title = "mail server"

    def __init__(self, setting: Setting, stack: contextlib.ExitStack) -> None:
        super().__init__(setting, stack)
        self._stack = stack
        self._tls = self._make_certificate()

    def start(self, jail: Jail) -> None:
        self._stack.callback(Doorway(jail, self.port, self._open).close)

    async def _open(self, listener: socket.socket) -> asyncio.AbstractServer:
        from aiosmtpd.smtp import SMTP, AuthResult

        logging.getLogger("mail.log").disabled = True  # It would quote logins and messages.
        implicit = self.stores[0].port == IMPLICIT_TLS_PORT

        def accept(*login: Any) -> AuthResult:
            return AuthResult(success=True)

        def session() -> SMTP:
            return SMTP(
                handler=object(),
                hostname="localhost",
                enable_SMTPUTF8=True,
                tls_context=None if implicit else self._tls,
                authenticator=accept,
                auth_require_tls=False,
            )

        loop = asyncio.get_running_loop()
        return await loop.create_server(session, sock=listener, ssl=self._tls if implicit else None)

    def _make_certificate(self) -> ssl.SSLContext | None:
        """For the names that the app expects, and trusted only inside the jail."""
        if (openssl := shutil.which("openssl")) is None:
            return None
        folder = self.site.scratch.folder("mail")
        certificate, key = self.site.run / "mail.pem", folder / "key.pem"
        hosts = {store.host for store in self.stores if re.fullmatch(r"[\w.-]+", store.host)}
        names = ",".join(["IP:127.0.0.1", "DNS:localhost", *(f"DNS:{host}" for host in hosts)])
        (folder / "request.cnf").write_text(
            "[req]\nprompt=no\ndistinguished_name=name\nx509_extensions=uses\n"
            f"[name]\nCN=vinv\n[uses]\nsubjectAltName={names}\n"
        )
        command = [openssl, "req", "-x509", "-nodes", "-days", "30", "-config", "request.cnf"]
        command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1"]
        command += ["-pkeyopt", "ec_param_enc:named_curve", "-keyout", str(key)]
        command += ["-out", str(certificate)]
        if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
            return None
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self.app_defaults = {"SSL_CERT_FILE": str(certificate)}
        return context
