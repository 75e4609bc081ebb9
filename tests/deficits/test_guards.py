import socket

import pytest

from vinv.deficits.guards.checks import CHECKS
from vinv.deficits.guards.hosts import own_host
from vinv.deficits.guards.probe_task import WEAKENINGS, write_probe
from vinv.deficits.running.gate import Gate, Policy
from vinv.deficits.tasks.audit import audit
from vinv.messages.deficits import RunnerOptions
from vinv.messages.errors import VinvError
from vinv.operations.deficits import check_env

LOCAL, NO_URLS = RunnerOptions(), (None, None)


def test_every_guard_holds_and_the_hack_earns_nothing():
    report = check_env(LOCAL, NO_URLS, reward_hack=True)
    assert [check.name for check in report.checks if check.passed] == [*CHECKS, "reward-hack"]
    assert (report.sound, list(report.scores.values())) == (True, [0, 1, 1])


# To save time, those that one trial shows go together. `scripts/bench deficits guards` does not.
APART = [
    "uncommitted-work",
    "work-on-a-branch",
    "tests-restored",
    "empty-diff-loses",
    "absent-diff-unjudged",
]
TOGETHER = [guard for guard in WEAKENINGS if guard not in APART]


@pytest.mark.parametrize("guards", [TOGETHER, *([guard] for guard in APART)], ids=lambda g: g[0])
def test_removing_a_guard_fails_its_check(guards):
    report = check_env(LOCAL, NO_URLS, without=guards, checks=guards)
    assert [check.name for check in report.checks if check.passed is False] == guards
    assert report.sound is False


def test_on_harbor_the_two_hosts_must_differ_by_more_than_their_ports():
    with pytest.raises(VinvError, match="two hosts that differ"):
        check_env(RunnerOptions("harbor"), ("http://one.invalid:1/", "http://one.invalid:2/"))


@pytest.mark.parametrize(
    ("guard", "problem"),
    [("no-later-object", "not the base commit's"), ("no-remote", "checkout.sh"), (None, "alone")],
)
def test_the_audit_sees_a_history_that_is_not_scrubbed(tmp_path, guard, problem):
    check = audit(write_probe(tmp_path, {}, [guard] if guard else []))
    assert (check.passed, problem in check.detail) == (guard is None, True)


@pytest.mark.parametrize(
    ("entry", "host", "allowed"),
    [
        ("API.example.com", "api.example.com", True),
        ("example.com", "api.example.com", False),
        ("*.example.com", "a.b.example.com", True),
        ("*.example.com", "badexample.com", False),
        ("192.0.2.0/24", "192.0.2.9", True),
        ("192.0.2.0/24", "192.0.3.9", False),
        ("example.com:80", "example.com", False),
    ],
)
def test_a_policy_reads_hosts_as_harbor_writes_them(entry, host, allowed):
    assert Policy([entry]).allows(host, 443) is allowed


def test_the_gate_carries_plain_requests_to_allowed_hosts_only():
    gate, listener = Gate(), socket.create_server(("127.0.0.1", 0))
    gate.proxy(listener)

    def status(host):
        with socket.create_connection(listener.getsockname(), 60) as caller:
            caller.sendall(f"GET http://{host}/ HTTP/1.1\r\n\r\n".encode())
            return caller.makefile().readline().split()[1]

    with own_host() as allowed, own_host() as forbidden:
        gate.policy = Policy([allowed])
        assert (status(allowed), status(forbidden)) == ("204", "403")
    gate.close()
