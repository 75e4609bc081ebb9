"""Fails each boundary that a handler crosses."""

from collections.abc import Iterator

from vinv.campaign.conductor import Conductor, Flight
from vinv.campaign.faults.judge import CAUSES, Escape, complaint
from vinv.exercise.bank.batch import TIMEOUT_S
from vinv.exercise.confirm.shrinking import without
from vinv.exercise.reproduce import shell_lines
from vinv.exercise.runner import Runner
from vinv.exercise.wire.request import SAFE_METHODS
from vinv.messages import codec
from vinv.messages.case import Case
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.probe import Probe
from vinv.messages.steering import Ended, Order, Point
from vinv.workspace.source import Source

TECHNIQUE = "failing-dependency"
_MOST_POINTS = 6


class Dependencies:
    """The boundaries of a service's handlers, and what each does when one fails."""

    def __init__(self, runner: Runner, conductor: Conductor) -> None:
        self._runner, self._conductor = runner, conductor
        self._service = runner.courier.access.name
        self._source = Source(runner.courier.access.source_root)
        self._clean = False
        self.trials = 0
        self.advice: list[str] = []

    def findings(self, case: Case, tried: set[Point], only: str = "") -> Iterator[Finding]:
        """Points in `tried`, such as the login check that all handlers share, are left out."""
        plain = self._send(case, Order(injects=True))
        usual = plain and self._escape(plain)
        points = plain.ended.points if plain and plain.ended else ()
        for point in [point for point in points if point not in tried][:_MOST_POINTS]:
            tried.add(point)
            flights = {f: self._send(case, Order(True, point, f)) for f in point.faults}
            reactions = {
                fault: self._escape(flight)
                for fault, flight in flights.items()
                if flight and flight.ended and flight.ended.reached
            }
            for fault, escape in reactions.items():
                # With no network, an HTTP call fails even when nothing is injected.
                is_new = point.kind == "http" or not (
                    usual and escape and usual.origin == escape.origin
                )
                summary = complaint(point.kind, fault, reactions)
                if escape and is_new and summary and only in ("", fault):
                    yield self._finding(case, point, fault, escape, summary)
            if (refused := reactions.get("refused")) and not refused.is_slip:
                self.advice.append(
                    f"{case.steps[-1].unit} answers 500 when the host that it calls at"
                    f" {point.file}:{point.line} is down."
                )

    def check(self, probe: Probe) -> ReplayResult:
        case = codec.from_json(probe.options["case"], Case)
        points: set[Point] = set()
        if found := next(self.findings(case, points, probe.options["fault"]), None):
            return ReplayResult("fails", found.summary, found)
        plain = self._send(case, Order(injects=True))
        if not points and not (plain and plain.reply and plain.reply.normal):
            return ReplayResult("could-not-check", "The request no longer gets to its boundary.")
        return ReplayResult("gone", "It now deals with the fault, or passes it on.")

    def _send(self, case: Case, order: Order) -> Flight | None:
        self.trials += 1
        if not self._clean:
            self._runner.reset()
        self._clean = all(step.method in SAFE_METHODS for step in case.steps)
        earlier = self._runner.run(Case(case.steps[:-1]), TIMEOUT_S)
        if (request := self._runner.prepare(case.steps[-1], earlier)) is None:
            return None
        flight = self._conductor.launch(request, order)
        landed = self._conductor.land(flight, TIMEOUT_S)
        # A read may fill a cache, or trip a breaker, and then never cross its boundary again.
        points = flight.ended.points if flight.ended else ()
        self._clean &= landed and all(point.kind == "database" for point in points)
        return flight if landed else None

    def _escape(self, flight: Flight) -> Escape | None:
        fault = (flight.ended or Ended()).fault
        failed = flight.reply and (flight.reply.status == 500 or flight.reply.outcome != "answered")
        if not (failed and fault and fault.frames and fault.escaped) or fault.deliberate:
            return None
        inner = fault.frames[-1]
        own = inner.symbol.startswith(f"{fault.raised_in}.")
        line = "".join(self._source.lines(inner.file)[inner.line - 1 : inner.line]).lstrip()
        if fault.blocked or (own and line.startswith(("raise ", "assert "))):
            return None
        return Escape(fault.exception, fault.message, fault.frames, own)

    def _finding(self, case: Case, point: Point, fault: str, escape: Escape, said: str) -> Finding:
        inner, cause = escape.frames[-1], CAUSES[point.kind, fault]
        name, unit = self._source.fault_id(inner, escape.exception), case.steps[-1].unit
        written = {"case": case, "login": self._runner.login}
        options = {key: codec.to_json(value).decode() for key, value in written.items()}
        lines = shell_lines(case, self._runner.login).splitlines()
        told = "".join(
            f"# {line}\n" for line in [*lines, f"with {cause} at {point.file}:{point.line}"]
        )
        return Finding(
            id=name,
            kind="fault-crash",
            unit=unit,
            summary=self._runner.redact(" ".join(said.split()))[:240],
            service=self._service,
            file=inner.file,
            line=inner.line,
            symbol=inner.symbol,
            exception=escape.exception,
            reproduce=f"{told}vinv replay {name}",
            cause=cause,
            status=500,
            frames=escape.frames,
            excerpt=self._source.excerpt(inner.file, inner.line),
            probe=Probe(
                "fault",
                TECHNIQUE,
                unit,
                options={**options, "fault": fault, "service": self._service},
            ),
        )


def smaller(case: Case) -> Iterator[Case]:
    count = len(case.steps) - 1
    choices = (without(case, gone) for gone in [range(count), *zip(range(count))])
    return (each for each in dict.fromkeys(choices) if each != case)
