"""Source text that is fit to leave the process: for a prompt, or for an answer."""

import os
import threading
from pathlib import Path

from vinv.index.outline import without_secrets
from vinv.services.secrets import redact, secrets_in_files
from vinv.workspace.files import project_folders

MAX_LINE = 200
MASKING = "Strings that could be secrets are masked with *."

_parser_in_use = threading.Lock()


class Excerpts:
    """Reads each file once. It must be in a language that the index knows."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._files: dict[str, list[str]] = {}
        folders = (root / folder.prefix for folder in project_folders(root))
        files = (file for folder in folders for file in folder.glob(".env*"))
        self._secrets = secrets_in_files(f for f in files if f.is_file() and os.access(f, os.R_OK))

    def redact(self, text: str) -> str:
        return redact(text, self._secrets)

    def lines(self, file: str) -> list[str]:
        """Empty if the file has gone."""
        if file not in self._files:
            try:
                source = (self._root / file).read_bytes()
            except OSError:
                return []
            with _parser_in_use:
                text = without_secrets(file, source)
            self._files[file] = [self.redact(line)[:MAX_LINE] for line in text.split("\n")]
        return self._files[file]

    def numbered(self, file: str, first: int, last: int, most: int) -> str:
        shown = self.lines(file)[first - 1 : min(last, first - 1 + most)]
        text = "\n".join(f"{number:>5}  {line}" for number, line in enumerate(shown, first))
        omitted = last - first + 1 - most
        return text + (f"\n       ... {omitted} more lines" if omitted > 0 else "")
