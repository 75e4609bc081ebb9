"""Makes the absolute paths in a project's settings lead to the mirror."""

import contextlib
import os
import re
from pathlib import Path

from vinv.sandbox.copy import DATABASE_SUFFIXES, Copy
from vinv.sandbox.view import is_system
from vinv.services.site import Site

SETTINGS_SUFFIXES = (
    ".py",
    ".env",
    ".ini",
    ".cfg",
    ".conf",
    ".toml",
    ".yaml",
    ".yml",
    ".json",
    ".sh",
)
LARGEST_SETTINGS_FILE = 256 * 1024
_SUFFIX = "|".join(map(re.escape, DATABASE_SUFFIXES))
_DATABASE = re.compile(
    rf"""sqlite[\w+]*:///(?:file:)?(?P<in_url>/[^"'?\r\n{{}}$%]*[^"'?\s{{}}$%])(?![^"'?\s])"""
    rf"""|(?:^|(?<=["'=\s]))(?P<bare>/(?!/)[^"'?:=\r\n{{}}$%]*?(?:{_SUFFIX}))(?![^"'?\s])""",
)


class Relocation:
    """With mounts, a mirrored path needs no change of text. Without, it gains a prefix."""

    def __init__(self, site: Site, copy: Copy) -> None:
        self._site, self._copy = site, copy
        self._repo = re.compile(
            rf"(?:(?<![\w.~/-])|(?<=://)|(?<=:///)){re.escape(str(site.repo))}(?![\w.~-])"
        )

    def value(self, text: str) -> str:
        """A variable's value or a command's argument, which may also name a file to be read."""
        option, path = re.fullmatch(r"(--[\w-]+=)?(.*)", text, re.DOTALL).groups("")  # type: ignore[union-attr]
        if os.path.isabs(path) and os.path.isfile(path) and not os.access(path, os.X_OK):
            return option + self._mirror(path)
        if self._site.isolated and os.path.isabs(path) and os.path.isdir(path):
            self._make_empty(Path(path).resolve())
        return self._text(text, is_code=False)

    def settings_files(self) -> None:
        """Also covers files that the settings turn out to name."""
        for file in self._copy.files:
            if file.suffix in SETTINGS_SUFFIXES or file.name.startswith(".env"):
                with contextlib.suppress(OSError):
                    self._file(self._site.on_host(file))

    def _make_empty(self, folder: Path) -> None:
        """Such as a folder for uploads: the app may count on it, and must not see into it."""
        if not is_system(folder) and not self._copy.holds(folder):
            self._site.on_host(folder).mkdir(parents=True, exist_ok=True)

    def _file(self, file: Path) -> None:
        if file.stat().st_size <= LARGEST_SETTINGS_FILE:
            text = os.fsdecode(file.read_bytes())
            if (changed := self._text(text, is_code=file.suffix == ".py")) != text:
                file.chmod(file.stat().st_mode | 0o200)
                file.write_bytes(os.fsencode(changed))

    def _text(self, text: str, *, is_code: bool) -> str:
        def database(match: re.Match[str]) -> str:
            path = match["in_url"] or match["bare"]
            # In code, text such as "/export/all.db" is as likely to be a URL.
            folder = os.path.dirname(path)
            if is_code and match["bare"] and (folder == "/" or not os.path.isdir(folder)):
                return match[0]
            return match[0].removesuffix(path) + self._mirror(path)

        if "sqlite" in text or ".db" in text:
            text = _DATABASE.sub(database, text)
        if self._site.isolated or str(self._site.repo) not in text:
            return text
        return self._repo.sub(lambda _: str(self._site.on_host(self._site.repo)), text)

    def _mirror(self, path: str) -> str:
        try:
            real = Path(os.path.realpath(path))
            if is_system(real) and not self._copy.holds(real):
                return path
            self._copy.take(real)
        except (OSError, ValueError):  # It only looked like a path.
            return path
        return str(self._site.inside(real))
