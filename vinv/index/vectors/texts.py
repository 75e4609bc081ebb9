"""What the model is shown of a symbol and of a query."""

from vinv.messages.index import CodeSymbol

RECIPE = 1  # raise it when `document_text` changes, so that repos are embedded again
DOCUMENT_CHARACTERS = 400
QUERY_CHARACTERS = 400


def document_text(symbol: CodeSymbol, source: str) -> str:
    """Where it is, and how it starts. The time to embed grows with the length."""
    around = symbol.name.replace(".<locals>", "").rpartition(".")[0]
    place = "/".join(symbol.file.rpartition(".")[0].split("/")[-3:])
    return " ".join(f"{place} {around} {source}".split())[:DOCUMENT_CHARACTERS]


def query_text(query: str) -> str:
    return " ".join(query.split())[:QUERY_CHARACTERS]
