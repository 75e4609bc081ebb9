"""A case as lines to paste into any POSIX shell. They need curl, and at most python3 besides."""

import re
import shlex
from itertools import pairwise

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
from vinv.messages.case import Case
from vinv.messages.login import LoginPlan

_NO_LOGIN = LoginPlan()
_MAX_ARGUMENT = 100_000  # Linux refuses one of 128 KiB
_UNPRINTABLE = re.compile(r"[^ -~]")
_LONG_RUN = re.compile(r"((?![\\%])[!-~])\1{79,}")
_FORM = "application/x-www-form-urlencoded"


def _python(code: str) -> str:
    return f'python3 -c {shlex.quote(code)} "$@"'


def _picker(printed: str) -> str:
    return _python(
        "import json,sys; v=json.load(sys.stdin); "
        f"[v:=v[int(k) if type(v) is list else k] for k in sys.argv[1:]]; print({printed})"
    )


_HELPERS = {
    "fresh": "od -An -N3 -tx1 /dev/urandom | tr -d ' \\n'",
    "pick": _picker("v if type(v) is str else json.dumps(v)"),
    "pick_json": _picker("json.dumps(v)"),
    "grab": _python(
        'import re,sys; m=re.findall(sys.argv[1],sys.stdin.buffer.read().decode(errors="replace"))'
        "; print(m[-1]) if m else sys.exit(1)"
    ),
    "in_url": _python('import sys,urllib.parse as u; print(u.quote(sys.argv[1],""))'),
    "in_json": _python("import json,sys; print(json.dumps(sys.argv[1]))"),
}


def shell_lines(
    case: Case, login: LoginPlan = _NO_LOGIN, base_url: str = "http://127.0.0.1:8000"
) -> str:
    """Empty if the case cannot be spelt out. Given accounts are read from the environment."""
    try:
        actions = script(case, login)
    except (UnresolvedError, RecursionError):
        return ""
    return _Shell(login, base_url, alone=len(actions) == 1).render(actions)


class _Shell:
    def __init__(self, login: LoginPlan, base_url: str, alone: bool) -> None:
        self._csrf = login.csrf
        self._base_url = base_url.rstrip("/")
        self._alone = alone
        self._helpers: dict[str, str] = {}
        self._uses_files = False

    def render(self, actions: list[Action]) -> str:
        lines = [line for action in actions for line in self._lines(action)]
        if self._alone:
            return "\n".join(lines)
        start = [f"BASE_URL=${{BASE_URL:-{shlex.quote(self._base_url)}}}"]
        start += ["SCRATCH=$(mktemp -d)"] if self._uses_files else []
        helpers = [f"{name}() {{ {body}; }}" for name, body in self._helpers.items()]
        return "\n".join(["; ".join(start), *helpers, *lines])

    def _lines(self, action: Action) -> list[str]:
        match action:
            case NewAccount(identity, username, email, password):
                fresh = f"$({self._helper('fresh')})"
                parts = [
                    f"{_name(username)}={USERNAMES[identity]}{fresh}",
                    *([f"{_name(email)}=${_name(username)}@{EMAIL_DOMAIN}"] if email.forms else []),
                    f"{_name(password)}={shlex.quote(PASSWORD_START)}{fresh}{fresh}",
                ]
                return ["; ".join(parts)]
            case FromEnvironment(variable):
                return [f': "${{{_name(variable)}:?set it first}}"']
            case FetchCsrf(variable, browser, pages):
                arguments = " ".join((self._file(browser), *map(self._word, pages)))
                return [f"{_name(variable)}=$({self._csrf_helper()} {arguments})"]
            case Send():
                captures = [line for each in action.captures for line in self._capture(each)]
                if action.role == "check" and not captures:
                    return []
                return [self._curl(action), *captures]

    def _curl(self, send: Send) -> str:
        words = ["curl", "-sS", *self._output(send)]
        if send.method == "HEAD":
            words.append("-I")
        elif send.method != ("POST" if send.body else "GET"):
            words += ["-X", shlex.quote(send.method)]
        if any(
            isinstance(part, str) and re.search(r"/\.\.?(/|\?|$)", part) for part in send.target
        ):
            words.append("--path-as-is")
        if self._alone:
            words.append(self._word([self._base_url, *send.target]))
        else:
            words.append(f'"$BASE_URL"{self._word(send.target)}')
        if send.keeps_cookies:
            words += ["-b", self._file(send.browser), "-c", self._file(send.browser)]
        if send.basic:
            words += ["-u", self._word([send.basic[0], ":", send.basic[1]])]
        for name, value in send.headers.items():
            words += self._header(name, value, has_body=bool(send.body))
        literals = [part for part in send.body if isinstance(part, str)]
        if any(map(_UNPRINTABLE.search, literals)) or sum(map(len, literals)) > _MAX_ARGUMENT:
            return " ".join((self._printf(send.body), "|", *words, "--data-binary", "@-"))
        return " ".join(words + (["--data-raw", self._word(send.body)] if send.body else []))

    def _output(self, send: Send) -> list[str]:
        if send.role == "last":
            return ["-i"]
        kinds = {each.source.kind for each in send.captures if each.source and each.forms}
        words = ["-o", self._file("body") if kinds & {"body", "link"} else "/dev/null"]
        return words + (["-D", self._file("head")] if kinds & {"header", "location"} else [])

    def _header(self, name: str, value: Text, has_body: bool) -> list[str]:
        if name == "content-type" and value == [_FORM] and has_body:
            return []  # curl's default
        if all(isinstance(part, str) and not part.strip() for part in value):
            return ["-H", shlex.quote(f"{name};")]
        if name == "cookie" and any(isinstance(part, str) and "=" in part for part in value):
            return ["-b", self._word(value)]  # joins the stored cookies
        return ["-H", self._word([f"{name}: ", *value])]

    def _capture(self, variable: Variable) -> list[str]:
        source, name = variable.source, _name(variable)
        if source is None or not variable.forms:
            return []
        if source.kind != "body":
            file = self._file("body" if source.kind == "link" else "head")
            pattern = shlex.quote(search_pattern(source))
            return [f"{name}=$({self._helper('grab')} {pattern} <{file})"]
        wanted = {"pick": name} if variable.forms - {"json"} else {}
        wanted |= {"pick_json": f"{name}_JSON"} if "json" in variable.forms else {}
        keys = [self._word([key.encode(errors="replace").decode("latin-1")]) for key in source.keys]
        return [
            f"{target}=$({' '.join((self._helper(helper), *keys))} <{self._file('body')})"
            for helper, target in wanted.items()
        ]

    def _csrf_helper(self) -> str:
        assert self._csrf is not None
        fetch = 'curl -sSL -b "$jar" -c "$jar" "$BASE_URL$page"'
        if self._csrf.cookie:
            name = shlex.quote(f"name={self._csrf.cookie}")
            read = f"awk -v {name} '$6==name{{print $7}}' \"$jar\" | grep ."
            attempt = f"{fetch} -o /dev/null; {read}"
        else:
            pattern = shlex.quote(token_pattern(self._csrf.field))
            attempt = f"{fetch} | {self._helper('grab')} {pattern}"
        self._helpers["csrf"] = f"jar=$1; shift; for page; do {attempt} && return; done"
        return "csrf"

    def _word(self, text: Text) -> str:
        """One shell word. Literal text is always in single quotes, where nothing expands."""
        merged: Text = []
        for part in text:
            if isinstance(part, str) and merged and isinstance(merged[-1], str):
                merged[-1] += part
            else:
                merged.append(part)
        words = [self._use(part) if isinstance(part, Use) else _literal(part) for part in merged]
        return "".join(words) or "''"

    def _use(self, use: Use) -> str:
        name = _name(use.variable)
        source = use.variable.source
        if use.form == "json" and source and source.kind == "body":
            return f'"${name}_JSON"'
        if use.form == "json" and use.variable.plain:
            return f'"\\"${name}\\""'
        if use.form == "text" or use.variable.plain:
            return f'"${name}"'
        return f'"$({self._helper(f"in_{use.form}")} "${name}")"'

    def _printf(self, text: Text) -> str:
        """For bytes that an argument cannot hold."""
        template, arguments = [], []
        for part in text:
            for piece in _split_runs(part) if isinstance(part, str) else [part]:
                if isinstance(piece, Use) or _LONG_RUN.fullmatch(piece):
                    template.append("%s")
                    arguments.append(self._word([piece]))
                else:
                    template.append(_printf_template(piece))
        return " ".join(("printf", shlex.quote("".join(template)), *arguments))

    def _helper(self, name: str) -> str:
        self._helpers[name] = _HELPERS[name]
        return name

    def _file(self, name: str) -> str:
        self._uses_files = True
        return f'"$SCRATCH/{name}"'


def _name(variable: Variable) -> str:
    return variable.name.upper()


def _split_runs(text: str) -> list[str]:
    cuts = [0, *(cut for run in _LONG_RUN.finditer(text) for cut in run.span()), len(text)]
    return [text[start:end] for start, end in pairwise(cuts) if start < end]


def _literal(text: str) -> str:
    words = []
    for piece in _split_runs(text):
        if _LONG_RUN.fullmatch(piece):
            words.append(f'"$(printf %0{len(piece)}d 0 | tr 0 {shlex.quote(piece[0])})"')
        elif _UNPRINTABLE.search(piece):
            words.append(f'"$(printf {shlex.quote(_printf_template(piece))})"')
        else:
            words.append(shlex.quote(piece))
    return "".join(words)


def _printf_template(text: str) -> str:
    escaped = text.replace("\\", "\\\\").replace("%", "%%")
    escaped = escaped.replace("\r", "\\r").replace("\n", "\\n")
    # A leading dash would be read as an option.
    return re.sub(r"[^ -~]|^-", lambda match: f"\\{ord(match[0]):03o}", escaped)
