"""Small programs that run beside or inside a jail. They import only the standard library."""

import os
import sys

PACKAGE_DIR = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))


def program(module: str, *arguments: str) -> list[str]:
    """The command that calls `main` in one of vinv's modules, with no site packages loaded."""
    parent = os.path.dirname(PACKAGE_DIR)
    code = f"import sys; sys.path.append({parent!a}); from {module} import main; main()"
    return [sys.executable, "-I", "-S", "-B", "-X", "utf8", "-c", code, *arguments]
