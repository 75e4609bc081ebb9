"""Findings as a pytest file that needs nothing of vinv's."""

import re
from collections.abc import Iterator, Sequence
from importlib import resources

from vinv.exercise.confirm.rechecking import SET_UP_REFUSED, VALUE_REFUSED
from vinv.exercise.login.csrf import token_pattern
from vinv.exercise.login.session import EMAIL_DOMAIN, PASSWORD_START, USERNAMES
from vinv.exercise.reproduce.script import (
    Action,
    FetchCsrf,
    FromEnvironment,
    NewAccount,
    Send,
    Text,
    Use,
    Variable,
    script,
    search_pattern,
)
from vinv.exercise.wire.references import UnresolvedError
from vinv.messages.errors import VinvError
from vinv.messages.finding import Finding

_LONG_RUN = re.compile(r"((.)\2{79,})", re.DOTALL)
_HANG_TIMEOUT_S = 5


def pytest_file(findings: Sequence[Finding]) -> str:
    """One test for each finding that shows from outside the app. The file names the others."""
    tests, left_out = [], []
    for finding in findings:
        try:
            tests.append("\n".join(_test(finding)))
        except UnresolvedError as error:
            left_out.append(f"{finding.id} {finding.unit!a}: {error}")
    if not tests:
        problem = "\n".join(("No finding can be written as a test.", *left_out))
        raise VinvError(problem, "`vinv replay ID` checks a finding from inside the app.")
    prelude = resources.files(__package__).joinpath("export_prelude.py").read_text("utf-8")
    notes = ["\n".join(f"# Not exported: {note}" for note in left_out)] if left_out else []
    return "\n\n\n".join((prelude.rstrip(), *tests, *notes)) + "\n"


def _test(finding: Finding) -> Iterator[str]:
    if finding.case is None:
        raise UnresolvedError("it has no request that repeats it")
    verdict = _verdict(finding)
    actions = script(finding.case, finding.login)
    label = re.sub(r"[^a-z0-9]+", "_", f"{finding.id} {finding.unit}".lower()).strip("_")
    place = f" at {finding.file}:{finding.line}" if finding.file else ""
    yield f"def test_{label}():"
    yield f"    {f'{finding.exception or finding.kind}{place}, from {finding.unit}'!a}"
    browsers = [action.browser for action in actions if isinstance(action, Send)]
    lines = [f"{_browser(name)} = Browser()" for name in dict.fromkeys(browsers)]
    given = _given_accounts(finding)
    lines += [f"# {_browser(name)} is {account!a}" for name, account in given.items()]
    steps = 0
    for action in actions:
        checks = []
        if isinstance(action, Send) and action.role in ("step", "last"):
            if account := given.get(action.browser):
                # Another account than vinv's may be forbidden whether or not the fault is fixed.
                checks.append(f"assert answer.status != 403, {f'forbidden: use {account}'!a}")
            checks += _if_refused(finding, steps) if action.role == "step" else []
            steps += 1
        lines += _lines(action, finding, checks)
    yield from (f"    {line}" for line in (*lines, *verdict))


def _given_accounts(finding: Finding) -> dict[str, str]:
    """By identity, for those that the case uses."""
    used = {step.identity for step in finding.case.steps} if finding.case else set()
    return {
        recipe.identity: f"the account from {recipe.source or 'the service'}"
        for recipe in finding.login.recipes
        if recipe.credential is not None and recipe.identity in used
    }


def _verdict(finding: Finding) -> list[str]:
    lines = ["assert answer.status < 500, answer"]
    if breach := finding.breach:
        found = f"types_at(answer.pick(), {list(breach.keys)!a})"
        return [*lines, f"assert answer.status >= 400 or {breach.found!a} not in {found}, answer"]
    if finding.kind not in ("server-error", "crash", "hang"):
        raise UnresolvedError(f"a {finding.kind} is judged by vinv")
    if finding.kind == "server-error" and finding.answered and (finding.status or 500) < 500:
        raise UnresolvedError(f"the app answers {finding.status} whether or not it is fixed")
    return lines


def _if_refused(finding: Finding, step: int) -> list[str]:
    """As in `vinv replay`: refusing the hostile value is a fix, and refusing the set-up is none."""
    if step == finding.trigger:
        # The test has no reset world, so a conflict may come from what an earlier run left.
        return [
            f"if answer.status in {tuple(status for status in VALUE_REFUSED if status != 409)}:",
            "    return  # the value that led to the fault is now refused",
        ]
    if step == 0:
        return [f"assert answer.status not in {SET_UP_REFUSED}, f'cannot set up: {{answer}}'"]
    return []


def _lines(action: Action, finding: Finding, checks: list[str]) -> Iterator[str]:
    match action:
        case NewAccount(identity, username, email, password):
            yield f"{username.name} = {USERNAMES[identity]!r} + fresh()"
            if email.forms:
                yield f"{email.name} = {username.name} + '@{EMAIL_DOMAIN}'"
            yield f"{password.name} = {PASSWORD_START!r} + fresh() + fresh()"
        case FromEnvironment(variable):
            yield f"{variable.name} = setting({variable.name.upper()!r})"
        case FetchCsrf(variable, browser, pages):
            csrf = finding.login.csrf
            assert csrf is not None
            where = (
                f"cookie={csrf.cookie!a}"
                if csrf.cookie
                else f"pattern={token_pattern(csrf.field)!a}"
            )
            listed = ", ".join(map(_expression, pages))
            yield f"{variable.name} = {_browser(browser)}.csrf_token([{listed}], {where})"
        case Send():
            yield from _request(action, finding)
            if action.role == "check":
                yield "assert 200 <= answer.status < 300, f'could not log in: {answer}'"
            yield from checks
            if action.role == "step":
                yield "assert answer.status not in (401, 404, 409), f'needs fresh data: {answer}'"
            yield from (_capture(variable) for variable in action.captures if variable.forms)


def _request(send: Send, finding: Finding) -> Iterator[str]:
    arguments = [repr(send.method), _expression(send.target)]
    headers = [f"{name!a}: {_expression(value)}" for name, value in send.headers.items()]
    if send.basic:
        headers.append(f"'authorization': basic({', '.join(u.variable.name for u in send.basic)})")
    arguments += [f"headers={{{', '.join(headers)}}}"] if headers else []
    arguments += [f"body={_expression(send.body)}"] if send.body else []
    if finding.kind == "hang" and send.role == "last":
        arguments.append(f"timeout={_HANG_TIMEOUT_S}")
    call = f"answer = {_browser(send.browser)}.send("
    if len(line := f"{call}{', '.join(arguments)})") <= 92:
        yield line
    else:
        yield from (call, *(f"    {argument}," for argument in arguments), ")")


def _capture(variable: Variable) -> str:
    source = variable.source
    assert source is not None
    if source.kind == "body":
        return f"{variable.name} = answer.pick({', '.join(map(ascii, source.keys))})"
    text = "answer.text" if source.kind == "link" else "answer.head"
    found = f"last_match({search_pattern(source)!a}, {text})"
    return f"{variable.name} = {found if source.kind == 'header' else f'unquote({found})'}"


def _expression(text: Text) -> str:
    parts = [_use(part) if isinstance(part, Use) else _literal(part) for part in text]
    return " + ".join(parts) or "''"


def _use(use: Use) -> str:
    function = {"json": "json.dumps", "url": "in_url", "text": "in_bytes"}[use.form]
    return f"{function}({use.variable.name})"


def _literal(text: str) -> str:
    pieces = _LONG_RUN.split(text)
    parts = [
        f"{piece[0]!a} * {len(piece)}" if index % 3 else ascii(piece)
        for index, piece in enumerate(pieces)
        if piece and index % 3 != 2
    ]
    return " + ".join(parts)


def _browser(name: str) -> str:
    return re.sub(r"\W", "_", name)
