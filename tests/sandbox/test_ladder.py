import dataclasses
import sys

import pytest

from vinv.messages.errors import VinvError
from vinv.sandbox import ladder
from vinv.sandbox.tiers import TIERS, Tier

SHIM = TIERS[-1]


@pytest.fixture(autouse=True)
def no_earlier_choice(monkeypatch):
    monkeypatch.delenv("VINV_ISOLATION", raising=False)
    ladder._choose.cache_clear()
    yield
    ladder._choose.cache_clear()


def test_tiers_that_do_not_start_or_do_not_hold_are_passed_over(monkeypatch):
    here = (sys.platform,)
    tiers = (
        Tier("absent", here, lambda *_: ["/no/such/jail"]),
        Tier("refused", here, lambda *_: ["sh", "-c", "echo not permitted >&2"]),
        dataclasses.replace(SHIM, name="hollow", kernel=True),
        SHIM,
    )
    monkeypatch.setattr(ladder, "TIERS", tiers)
    chosen = ladder.choose_containment()
    assert chosen.tier is SHIM and not chosen.stops_native_clients
    absent, refused, hollow = chosen.passed_over
    assert "/no/such/jail" in absent and "not permitted" in refused
    assert hollow == "hollow: A trial program could still write your files."


def test_a_forced_tier_has_no_fallback(monkeypatch):
    broken = Tier("broken", (sys.platform,), lambda *_: ["false"])
    monkeypatch.setattr(ladder, "TIERS", (broken, SHIM))
    monkeypatch.setenv("VINV_ISOLATION", " Broken ")
    with pytest.raises(VinvError, match="cannot contain"):
        ladder.choose_containment()


def test_an_unknown_tier_lists_the_real_ones(monkeypatch):
    monkeypatch.setenv("VINV_ISOLATION", "none")
    with pytest.raises(VinvError, match=r"use one of: .*shim"):
        ladder.choose_containment()
