"""Tells whether the code under test is the code that earned a baseline."""

import hashlib
from pathlib import Path

from vinv.workspace.files import project_files

# Databases, logs and uploads change as the app runs, and are no part of its code.
_CODE = frozenset({".py", ".pyx", ".html", ".jinja", ".jinja2", ".j2", ".sql", ".graphql", ".mako"})


def source_digest(root: str | None) -> str:
    """Empty when the source is not at hand, which never counts as the same code."""
    if root is None:
        return ""
    digest = hashlib.sha256()
    for file in sorted(project_files(Path(root))):
        if file.suffix in _CODE:
            try:
                content = file.read_bytes()
            except OSError:
                continue
            digest.update(ascii(str(file.relative_to(root))).encode())
            digest.update(hashlib.sha256(content).digest())
    return digest.hexdigest()[:16]
