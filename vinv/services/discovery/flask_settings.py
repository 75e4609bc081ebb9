"""What a Flask app expects its deployment to hand it through `app.config`."""

import ast
import re
from collections.abc import Iterator

from vinv.services.discovery import syntax
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.throwaway import secret

_FILE = "vinv-settings.cfg"
_SETS_A_KEY = re.compile(r"""secret_key["']?\]?\s*=\s*(?!\s|=|None\b|b?""(?!")|b?'')""", re.I)


def supply_flask_settings(draft: Draft) -> dict[str, str]:
    """Sets variables, and gives the files to write into the copy.

    An app that has no key and no way to be given one is left alone: that is a defect.
    """
    if draft.entry.framework != "flask":
        return {}
    has_key = any(_SETS_A_KEY.search(draft.repo.text(file)) for file in draft.survey.files)
    for where, call in () if has_key else _loads(draft):
        first = call.args[0] if call.args else syntax.keyword(call, "prefix")
        if syntax.last_name(call.func) == "from_prefixed_env":
            name = f"{syntax.text_of(first) or 'FLASK'}_SECRET_KEY"
            value, files = secret(name), {}
        else:
            name, value = syntax.text_of(first) or "", f"{{root}}/{_FILE}"
            files = {_FILE: f"SECRET_KEY = {secret('SECRET_KEY')!r}\n"}
        if name and name not in draft.env:
            draft.set(name, value, where)
            draft.decide("env", f"{name} gives it a throwaway SECRET_KEY", f"{where} reads it")
            return files
    return {}


def _loads(draft: Draft) -> Iterator[tuple[str, ast.Call]]:
    loaders = ("from_envvar", "from_prefixed_env")
    for file in draft.survey.files:
        if any(loader in draft.repo.text(file) for loader in loaders):
            for call in syntax.calls(draft.repo.tree(file)):
                if syntax.last_name(call.func) in loaders:
                    yield f"{file}:{call.lineno}", call
