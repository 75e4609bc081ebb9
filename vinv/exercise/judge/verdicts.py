"""Turns an answer into a finding, named by its origin."""

import signal
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from vinv.exercise.catalog import Catalog, Operation
from vinv.exercise.judge.contract import Contracts
from vinv.exercise.judge.rules import (
    is_cut_short,
    is_hang,
    is_routed_to,
    is_server_error,
    real_fault,
)
from vinv.exercise.wire import Reply
from vinv.messages.case import Step
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding, finding_id
from vinv.messages.service import AppExit, ServiceAccess
from vinv.workspace.source import Source

_MAX_MESSAGE_CHARACTERS = 240


class Judge:
    def __init__(self, access: ServiceAccess, catalog: Catalog, redact: Callable[[str], str]):
        self._service, self._catalog, self._redact = access.name, catalog, redact
        self.source = Source(access.source_root)
        self.aliases: dict[str, str] = {}  # a line that was edited, and still fails, keeps its id
        self.contracts = Contracts(catalog)

    def defect(
        self,
        steps: Sequence[Step],
        reply: Reply,
        died: AppExit | None,
        *,
        usual: Sequence[Step] = (),
        thorough: bool = True,
    ) -> Finding | None:
        """What is wrong with the answer to the last of `steps`, without a case yet."""
        step = steps[-1]
        operation = self._catalog.operations.get(step.unit) or Operation(step.method, step.path)
        if is_server_error(step, reply):
            return self._server_error(self._routed(operation, reply), reply)
        if reply.outcome == "dropped" and (died or reply.feedback is None):
            return self._crash(operation, reply, died)
        if is_cut_short(reply):
            return self._finding("server-error", operation, reply, reply.detail, ("dropped",))
        if is_hang(steps, reply, usual):
            frames = reply.stack.frames if reply.stack else ()
            return self._finding("hang", operation, reply, reply.detail, (), frames)
        is_bound = reply.normal and operation.responses and is_routed_to(operation, reply)
        if not (broken := is_bound and self.contracts.check(operation, reply, always=thorough)):
            return None
        origin = (operation.unit, broken.place, broken.keyword)
        found = self._finding("contract-violation", operation, reply, broken.summary, origin)
        return replace(found, breach=broken.breach)

    def _routed(self, operation: Operation, reply: Reply) -> Operation:
        """The operation that really got the request, when a path value led it astray."""
        if is_routed_to(operation, reply):
            return operation
        others = self._catalog.operations.values()
        return next(
            (
                other
                for other in others
                if other.method == operation.method
                and reply.feedback
                and other.handler_name == reply.feedback.handler
            ),
            operation,
        )

    def _server_error(self, operation: Operation, reply: Reply) -> Finding:
        fault = real_fault(reply)
        if fault is None:
            summary = "it answered 500" + (" and raised nothing" if reply.feedback else "")
            return self._finding("server-error", operation, reply, summary, (500,))
        message = " ".join(fault.message.split())[:_MAX_MESSAGE_CHARACTERS]
        summary = f"{fault.exception}: {message}" if message else fault.exception
        if not fault.frames:
            origin: tuple[object, ...] = (fault.exception, fault.raised_in, fault.raised_by)
            return self._finding(
                "server-error", operation, reply, summary, origin, exception=fault.exception
            )
        inner, handler = fault.frames[-1], operation.handler
        name = self.source.fault_id(inner, fault.exception)
        ran = reply.feedback is None or reply.feedback.handler_ran
        if not ran and handler and (inner.file, inner.line) == (handler.file, handler.line):
            # The framework broke on the way to the handler, as it would on the way to any other.
            name = finding_id(self._service, fault.exception, fault.raised_in, fault.raised_by)
        return self._finding(
            "server-error",
            operation,
            reply,
            summary,
            (),
            fault.frames,
            exception=fault.exception,
            name=name,
        )

    def _crash(self, operation: Operation, reply: Reply, died: AppExit | None) -> Finding:
        if died is None:
            summary = reply.detail
        elif died.server:
            summary = f"the throwaway {died.server} ended"
        elif died.code < 0:
            summary = f"the app's process was ended by a signal: {signal.strsignal(-died.code)}"
        else:
            summary = f"the app's process exited with code {died.code}"
        frames = reply.stack.frames if reply.stack else ()
        return self._finding("crash", operation, reply, summary, (), frames)

    def _finding(
        self,
        kind: str,
        operation: Operation,
        reply: Reply,
        summary: str,
        origin: tuple[object, ...],
        frames: tuple[Frame, ...] = (),
        *,
        exception: str | None = None,
        name: str = "",
    ) -> Finding:
        """Without a `name` from the source, the handler stands for the origin."""
        place = (self._service, operation.handler_name or operation.unit)
        frames = frames or ((operation.handler,) if operation.handler else ())
        inner = frames[-1] if frames else None
        name = name or finding_id(kind, *place, *origin)
        return Finding(
            id=self.aliases.get(name, name),
            kind=kind,
            unit=operation.unit,
            summary=self._redact(summary),
            service=self._service,
            file=inner.file if inner else None,
            line=inner.line if inner else None,
            symbol=inner.symbol if inner else operation.handler_name or None,
            exception=exception,
            status=reply.status or None,
            answered=reply.outcome == "answered",
            frames=frames,
            excerpt=self.source.excerpt(inner.file, inner.line) if inner else (),
        )
