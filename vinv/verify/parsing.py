"""Gate 1: every changed Python file parses."""

import subprocess
import warnings

from vinv.messages.verdict import Objection
from vinv.sandbox.jail import loader_settings
from vinv.verify.change import Change
from vinv.verify.gates import Observations, counted
from vinv.verify.sides import Side

_COMPILE = "import sys; compile(sys.stdin.buffer.read(), 'changed', 'exec')"


def check_parsing(change: Change, candidate: Side) -> Observations:
    seen = Observations()
    files = [file for file in change if file.is_python and file.after.exists]
    for file in files:
        if (error := _syntax_error(file.after.source)) is None:
            continue
        if _parses_in_its_own_python(file.after.source, candidate):
            if not file.after.tree.body:
                seen.doubts.append(
                    f"{file.path} is in a newer Python than vinv's, so it cannot be audited. "
                    "Install vinv with the project's version of Python."
                )
        elif _syntax_error(old := file.before.source) and not _parses_in_its_own_python(
            old, candidate
        ):
            seen.notes.append(f"{file.path} does not parse, and did not before.")
        else:
            detail = f"{file.path} does not parse: {error.msg}."
            seen.objections.append(Objection(f"parse:{file.path}", detail, file.path, error.lineno))
    if files:
        seen.checked.append(f"Parsed {counted(len(files), 'changed file')}.")
    return seen


def _syntax_error(source: bytes) -> SyntaxError | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            compile(source, "changed", "exec", dont_inherit=True)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error) or "it is nested too deeply")
    return None


def _parses_in_its_own_python(source: bytes, candidate: Side) -> bool:
    """The project's Python may be newer than vinv's. With -I -S, none of its code runs."""
    return any(
        subprocess.run(
            [python, "-I", "-S", "-c", _COMPILE],
            input=source,
            env=loader_settings(),
            capture_output=True,
        ).returncode
        == 0
        for python in {plan.python for plan in candidate.plans.values() if plan.python}
    )
