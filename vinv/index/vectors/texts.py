"""What the model is shown of a symbol and of a query."""

from vinv.index.words import split
from vinv.messages.index import CodeSymbol

RECIPE = 1  # raise it when what is embedded changes, so that repos are embedded again
TITLE_WEIGHT = 0.5  # a long body would otherwise drown the name
DOCUMENT_CHARACTERS = 400
QUERY_CHARACTERS = 400


def document_text(symbol: CodeSymbol, source: str) -> str:
    """Where it is, and how it starts. The time to embed grows with the length."""
    around = symbol.name.replace(".<locals>", "").rpartition(".")[0]
    place = "/".join(symbol.file.rpartition(".")[0].split("/")[-3:])
    return " ".join(f"{place} {around} {source}".split())[:DOCUMENT_CHARACTERS]


def title_text(symbol: CodeSymbol) -> str:
    """Its name and its class's, as words."""
    parts = (symbol.name.replace(".<locals>", "") or symbol.bare_name).split(".")
    return " ".join(split(" ".join(parts[-2:])))


def query_text(query: str) -> str:
    return " ".join(query.split())[:QUERY_CHARACTERS]
