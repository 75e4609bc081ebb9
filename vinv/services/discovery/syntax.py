"""Questions about a module's syntax tree: what it imports, and how it is itself imported."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path

from vinv.services.discovery.repo import TOP, Repo, upward

Function = ast.FunctionDef | ast.AsyncFunctionDef


def dotted(node: ast.AST | None) -> str:
    """`a.b.c` for that expression; `.c` when what precedes the dot is not a name."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def last_name(node: ast.AST | None) -> str:
    return dotted(node).rpartition(".")[2]


def keyword(call: ast.Call, name: str) -> ast.expr | None:
    return next((word.value for word in call.keywords if word.arg == name), None)


def text_of(node: ast.AST | None) -> str | None:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else None


def calls(node: ast.AST) -> Iterator[ast.Call]:
    return (child for child in ast.walk(node) if isinstance(child, ast.Call))


def is_main_block(node: ast.AST) -> bool:
    return (
        isinstance(node, ast.If)
        and isinstance(node.test, ast.Compare)
        and isinstance(node.test.ops[0], ast.Eq)
        and "__main__" in map(text_of, [node.test.left, *node.test.comparators])
    )


def blocks(statement: ast.stmt) -> list[ast.stmt]:
    """The statements directly inside a compound one."""
    parts = [statement, *getattr(statement, "handlers", ()), *getattr(statement, "cases", ())]
    names = ("body", "orelse", "finalbody")
    return [inner for part in parts for name in names for inner in getattr(part, name, ())]


def statements(body: Iterable[ast.stmt], *, nested: bool = False) -> Iterator[ast.stmt]:
    """What runs on import or, if `nested`, also what is in functions, classes and main blocks."""
    for statement in body:
        yield statement
        if nested or not (
            isinstance(statement, Function | ast.ClassDef) or is_main_block(statement)
        ):
            yield from statements(blocks(statement), nested=nested)


def assignment(statement: ast.stmt) -> tuple[list[ast.expr], ast.expr | None]:
    if isinstance(statement, ast.Assign):
        return statement.targets, statement.value
    if isinstance(statement, ast.AnnAssign):
        return [statement.target], statement.value
    return [], None


def imported_names(tree: ast.Module) -> dict[str, str]:
    """Local name to origin, such as `web` to `aiohttp.web`. Relative origins keep their dots."""
    origins = {}
    for node in statements(tree.body, nested=True):
        if isinstance(node, ast.Import):
            for alias in node.names:
                top = alias.name.partition(".")[0]
                origins[alias.asname or top] = alias.name if alias.asname else top
        elif isinstance(node, ast.ImportFrom):
            base = "." * node.level + (f"{node.module}." if node.module else "")
            for alias in node.names:
                local = f"{base}*" if alias.name == "*" else alias.asname or alias.name
                origins[local] = base + alias.name
    return origins


def origin_of(node: ast.AST | None, origins: dict[str, str]) -> str:
    head, dot, rest = dotted(node).partition(".")
    return origins.get(head, head) + dot + rest


def imported_file(repo: Repo, importer: Path, module: str) -> Path | None:
    """The project's file for an absolute or relative module name."""
    name = module.lstrip(".")
    level = len(module) - len(name)
    if not level:
        found = repo.module_file(name, importer.parent)
        return None if found == importer else found  # `celery.py` importing the real celery
    if level > len(importer.parents):
        return None
    return repo.module_at(importer.parents[level - 1].joinpath(*name.split(".")))


def split_origin(origin: str) -> tuple[str, str]:
    """`a.b.c` as (`a.b`, `c`), and `..c` as (`..`, `c`)."""
    module, dot, name = origin.rpartition(".")
    return (module if module.strip(".") else module + dot), name


def import_root(repo: Repo, file: Path) -> Path:
    """The folder that must be on the path for the file's own imports to work."""
    origins = imported_names(repo.tree(file)).values()
    depth = max((len(origin) - len(origin.lstrip(".")) for origin in origins), default=0)
    depth = max(depth, file.name == "__init__.py")
    candidates = list(upward(file.parent))[depth:] or [TOP]
    usual = next((f for f in candidates if not repo.has(f / "__init__.py")), candidates[-1])
    tops = {origin.partition(".")[0] for origin in origins} - {"", file.stem}

    def imports_met(folder: Path) -> tuple[int, bool]:
        met = sum(
            _is_importable(repo, folder / top) and not is_namesake(folder, top) for top in tops
        )
        return met, folder == usual

    def is_namesake(folder: Path, top: str) -> bool:
        """A plain folder named for the library that it uses, such as `examples/redis/`."""
        inner = [folder.joinpath(*o.split(".")[:2]) for o in origins if o.startswith(f"{top}.")]
        if not inner or repo.module_at(folder / top):
            return False
        return not any(repo.has(stem) or repo.module_at(stem) for stem in inner)

    return max(candidates, key=imports_met)


def _is_importable(repo: Repo, stem: Path) -> bool:
    if stem.name == "alembic":  # the usual name for a folder of migrations
        return False
    return bool(repo.module_at(stem)) or any((repo.root / stem).glob("*.py"))


def module_name(file: Path, root: Path) -> str:
    parts = file.relative_to(root).with_suffix("").parts
    return ".".join(parts[:-1] if parts[-1] == "__init__" and len(parts) > 1 else parts)


def assigned_from(tree: ast.Module, function: str) -> str | None:
    """The module's name for what `function` returned."""
    for targets, value in map(assignment, statements(tree.body)):
        if isinstance(value, ast.Call) and dotted(value.func) == function:
            return dotted(targets[0])
    return None
