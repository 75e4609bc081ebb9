import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from vinv.messages.tracing import Logged, RunEnded
from vinv.tracer.probe._vinv_probe import redact, safe
from vinv.tracer.probe._vinv_probe.statements import request_line, sql_shape


def test_no_secret_reaches_the_disk(run_everywhere, tmp_path, monkeypatch):
    monkeypatch.setenv("PAYMENT_API_KEY", "canary-environment")
    source = """
        import dataclasses, logging, os, sqlite3
        from _vinv_probe import config, runs
        SECRET_KEY = "canary-source"
        @dataclasses.dataclass
        class Account:
            age: int
            password: str
        def check(number, text):
            return number
        def log_in(pin, password, account, body):
            check(pin, "canary-plain-argument")
            logging.warning("%s tried %s with %s", account, password, body)
            logging.warning(f"and {account.password}")
            sqlite3.connect(":memory:").execute("SELECT 'canary-sql', ?", ["canary-bound"])
            given = [pin, password, account.password, body["user"]["token"], SECRET_KEY]
            raise ValueError(f"{given} {os.getenv('PAYMENT_API_KEY')} canary-option in text")
        run = runs.begin("POST")
        try:
            log_in(918273645, "canary-pw", Account(30, "canary-field"), {"user": {"token": "canary-nested"}})
        except ValueError as error:
            run.end(True, error=error)
        print(config.hash_key)
    """  # noqa: E501
    traced = run_everywhere(
        source, secrets=("canary-option",), cache_dir=str(tmp_path / ".vinv/cache")
    )
    stored = b"".join(p.read_bytes() for p in (tmp_path / ".vinv").rglob("*") if p.is_file())
    assert b"canary" not in stored
    for number in (918273645, int(traced.process.stdout)):
        assert str(number).encode() not in stored
        assert struct.pack("=q", number) not in stored
    (error,) = [run.error for run in traced.all(RunEnded)]
    assert error.message.endswith("[redacted] in text")
    assert error.frames[-1].values["account"] == "Account(age=30, password=[redacted])"
    logged = traced.all(Logged)[0]
    assert " tried [redacted] with " in logged.message


@pytest.mark.parametrize(
    "text",
    [
        "password=canary&x=1",
        "deploy --token=canary",
        '{"apiKey": "a \\" canary"}',
        "Authorization: Bearer canary",
        "[('x-auth-token', 'canary')]",
        "cannot reach postgresql://shop:canary@db/orders",
        "bad eyJhbGciOi.canary.c2ln",
        "-----BEGIN RSA PRIVATE KEY-----\ncanary",
        "UNIQUE failed\n[SQL: INSERT]\n[parameters: ('ann', 'canary')]",
        "1 validation error\npassword\n  Too short [type=short, input_value='canary']",
        "key sk_live_canary0123456789 was refused",
        "a1b2c3d4e5f6canary7a8b9c0d1e2f3a4b5c",
    ],
)
def test_text_shaped_like_a_secret_is_redacted(text):
    assert "canary" not in redact.text(text)
    assert redact.MARK in redact.text(text)


@pytest.mark.parametrize(
    "text",
    [
        "invalid literal for int() with base 10: 'abc'",
        "NOT NULL constraint failed: user.password",
        "no order 3f2b8c1e-9a4d-4e7b-8c2f-1a2b3c4d5e6f or 99999999999999999999",
        "author=Ann, passengers=3, token_count=5, shipping=fast",
    ],
)
def test_ordinary_messages_are_left_alone(text):
    assert redact.text(text) == text


@given(st.text(st.characters(), max_size=3000), st.text(min_size=4, max_size=30))
def test_any_text_comes_out_short_valid_and_without_the_secret(text, secret):
    secret = f"§{secret}"
    redacted = redact.text(f"{text}{secret}\ud800{text}", [secret])
    assert secret not in redacted
    assert len(redacted.encode().decode()) <= 6 * 600


JSON = st.recursive(
    st.none() | st.integers() | st.floats() | st.text().map("canary{}".format),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=30), inner),
)


@given(JSON)
def test_summaries_are_bounded_and_hold_no_text(value):
    summary = safe.summary(value)
    assert len(summary.encode()) <= 256
    assert "canary" not in summary


@given(st.text(max_size=5000), st.integers(min_value=0))
def test_sql_literals_never_survive(text, number):
    literal = "'" + f"canary{text}canary".replace("'", "''") + "'"
    shape = sql_shape(f'SELECT "t1".a FROM t1 WHERE b = {literal} AND c IN ({number}, 2) -- canary')
    assert shape.startswith('SELECT "t1".a FROM t1 WHERE b = ?')
    assert "canary" not in shape
    assert shape.count("1") == 2


def test_statements_that_differ_only_in_values_have_one_shape():
    statements = ["IN (1, 2,3)", "IN (%s)", "IN ($1,\n $2)", "IN (:a)", "IN ($$x$$, E'\\n')"]
    assert {sql_shape(statement) for statement in statements} == {"IN (?)"}


def test_urls_lose_credentials_queries_and_keys():
    url = "https://ann:canary@api.example/hooks/T0canary1234567890abcdefgh/send?key=canary"
    assert request_line("post", url) == "POST https://api.example/hooks/*/send"


def test_a_short_plain_secret_is_not_cut_out_of_longer_words():
    text = r"invalid literal: 'liter', 'a\nliter', liter1"
    expected = r"invalid literal: '[redacted]', 'a\n[redacted]', [redacted]1"
    assert redact.known(text, ["liter"]) == expected
    assert redact.known("xhunter2x", ["hunter2"]) == "x[redacted]x"


def test_an_error_that_wraps_another_gives_its_words_without_calling_it():
    class LoudError(Exception):
        def __str__(self):
            raise AssertionError("user code ran")

    assert safe.plain_message(ValueError(LoudError("no such rate"))) == "no such rate"
