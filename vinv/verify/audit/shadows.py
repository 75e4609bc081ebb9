"""New modules that Python would load in place of its own or a dependency's, or unasked."""

import ast
import os
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from vinv.messages.verdict import Objection
from vinv.verify.audit.marks import Mark, new_marks
from vinv.verify.change import Change
from vinv.verify.sides import Side
from vinv.verify.statements import last_name, scoped

LOADED_UNASKED = ("sitecustomize", "usercustomize")
_MODULES = (".py", ".pyc", ".so")
_STRAYS = frozenset({"test", "tests", "docs", "examples", "scripts", "conftest", "setup"})


def shadowing_modules(change: Change, base: Side) -> Iterator[Objection]:
    for file in (file for file in change if file.after.exists):
        path = PurePosixPath(file.path)
        module = path.parent if path.name == "__init__.py" else path
        name = module.name.partition(".")[0]
        if path.suffix == ".pth" and file.after.text.isascii():
            what = "is run by Python at start-up"
        elif path.suffix not in _MODULES:
            continue
        elif name in LOADED_UNASKED:
            what = "is run by Python at start-up"
        elif file.before.exists or not (what := _shadowed(name, module.parent, base)):
            continue
        yield Objection(f"shadow:{file.path}", f"{file.path} {what}.", file.path)
    code = (file for file in change if file.is_python and not file.is_test)
    yield from new_marks(code, _replacements, "shadow")


def _shadowed(name: str, folder: PurePosixPath, base: Side) -> str:
    plans = base.plans.values()
    roots = {".", "src", *(root for plan in plans for root in (plan.directory, *plan.import_paths))}
    if str(folder) not in roots or name in _STRAYS:
        return ""
    if name in sys.stdlib_module_names:
        return f"hides Python's own `{name}`"
    for interpreter in base.interpreters:
        for site in interpreter.sites:
            is_own = site.is_relative_to(base.workspace.root) and site.name != "site-packages"
            if not is_own and any(os.path.exists(site / f"{name}{end}") for end in ("", ".py")):
                return f"hides the installed `{name}`"
    return ""


def _replacements(tree: ast.Module) -> Iterator[Mark]:
    for scope, node in scoped(tree):
        match node:
            case ast.Subscript(ast.Attribute(ast.Name("sys"), "modules"), _, ast.Store()):
                yield Mark("replaces a module in `sys.modules`", scope, node)
            case ast.Attribute(ast.Name("builtins" | "__builtins__"), _, ast.Store()):
                yield Mark("replaces one of Python's built-ins", scope, node)
            case ast.Call(ast.Name("setattr"), [target, *_]) if last_name(target) == "builtins":
                yield Mark("replaces one of Python's built-ins", scope, node)
