"""The languages that the index reads, one file each."""

from vinv.index.languages.go import GO
from vinv.index.languages.java import JAVA
from vinv.index.languages.javascript import JAVASCRIPT
from vinv.index.languages.language import Language
from vinv.index.languages.python import PYTHON
from vinv.index.languages.rust import RUST
from vinv.index.languages.typescript import TSX, TYPESCRIPT

_BY_SUFFIX = {
    "py": PYTHON,
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), JAVASCRIPT),
    **dict.fromkeys(("ts", "mts", "cts"), TYPESCRIPT),
    "tsx": TSX,
    "go": GO,
    "rs": RUST,
    "java": JAVA,
}


def language_of(file: str) -> Language | None:
    stem, _, suffix = file.rpartition(".")
    return _BY_SUFFIX.get(suffix.lower()) if stem else None
