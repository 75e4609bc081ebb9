"""Hotspots and blocking calls, from samples of the untraced app."""

import sys
from collections import defaultdict
from collections.abc import Iterator

from vinv.messages.advice import Advice
from vinv.messages.finding import Finding
from vinv.waste.code import Code, Function
from vinv.waste.effects import is_middleware, speaks_of_authentication
from vinv.waste.gauge import Line, Sample
from vinv.waste.timing import Timing

HOT_MS, HOT_SHARE = 5.0, 0.25
HOT_IN_LIBRARIES_MS = 25.0  # rendering a page or loading its rows often takes ten
BLOCKING_MS = 10.0
BLOCKED_CLIENTS = 8  # a cure shows only among requests that overlap
_HELD_IN = 0.6  # of the requests; a busy machine stretches a turn now and then
_SLOW_BY_DESIGN = (
    "bcrypt",
    "argon2",
    "passlib",
    "pwdlib",
    "werkzeug.security",
    "django.contrib.auth.hashers",
)


def hotspots(code: Code, timing: Timing) -> Iterator[Finding]:
    """A function's own time includes the libraries that it calls, but not what it awaits."""
    working = [s for s in timing.samples if not s.awaiting and not _is_deliberate(code, s)]
    for function, samples in _by_function(code, working).items():
        share = timing.share(sum(sample.seconds for sample in samples))
        own_ms = share * timing.milliseconds
        plain_ms = (
            timing.share(sum(s.seconds for s in samples if _is_plain(s))) * timing.milliseconds
        )
        if share < HOT_SHARE or (plain_ms < HOT_MS and own_ms < HOT_IN_LIBRARIES_MS):
            continue
        heaviest = _heaviest(samples)
        evidence = (
            f"{own_ms:.1f} ms of the request's {timing.milliseconds:.1f} ms are its own, untraced.",
            f"Line {heaviest.own[-1][1]} takes most{_below(heaviest)}.",
        )
        yield code.finding(
            "hotspot",
            timing.recipe.unit,
            heaviest.own,
            f"{function.name} takes {own_ms:.1f} ms, {share:.0%} of the request",
            Advice(round(own_ms, 2), "ms", round(share, 3), evidence),
        )


def blocking_calls(code: Code, timing: Timing) -> Iterator[Finding]:
    for function, samples in _by_function(code, [s for s in timing.samples if s.held_s]).items():
        share = timing.share(sum(sample.held_s for sample in samples))
        held_ms, holds = share * timing.milliseconds, sum(sample.holds for sample in samples)
        if held_ms < BLOCKING_MS or holds < _HELD_IN * timing.sampled_requests:
            continue
        heaviest = _heaviest(samples)
        evidence = (
            f"It held the loop {holds} times in {timing.sampled_requests} untraced requests"
            f"{_below(heaviest)}.",
            "No other request advances meanwhile: the saving goes to each one that would wait.",
        )
        yield code.finding(
            "blocking-call",
            timing.recipe.unit,
            heaviest.own,
            f"{function.name} holds the event loop for {held_ms:.0f} ms",
            Advice(
                round(held_ms, 2),
                "ms",
                round(share, 3),
                evidence,
                "time-under-load",
                clients=BLOCKED_CLIENTS,
            ),
        )


def _is_plain(sample: Sample) -> bool:
    return all(name.partition(".")[0] in sys.stdlib_module_names for name in sample.library)


def _is_deliberate(code: Code, sample: Sample) -> bool:
    """A pause that the code asks for, or a password hash."""
    function = code.function_at(sample.own[-1])
    return (
        code.is_sleep(sample.own[-1])
        or any(name.startswith(_SLOW_BY_DESIGN) for name in sample.library)
        or speaks_of_authentication(function.name if function else "")
    )


def _by_function(code: Code, samples: list[Sample]) -> dict[Function, list[Sample]]:
    groups = defaultdict(list)
    for sample in samples:
        function = code.function_at(sample.own[-1])
        # Middleware is the nearest of the user's frames to all that the framework does.
        if function and (_is_plain(sample) or not is_middleware(function)):
            groups[function].append(sample)
    return groups


def _heaviest(samples: list[Sample]) -> Sample:
    """The commonest stack on the costliest line."""
    seconds: dict[Line, float] = defaultdict(float)
    for sample in samples:
        seconds[sample.own[-1]] += sample.seconds
    return max(samples, key=lambda sample: (seconds[sample.own[-1]], sample.seconds))


def _below(sample: Sample) -> str:
    return f", in {sample.library[0].lstrip('.')}" if sample.library else ""
