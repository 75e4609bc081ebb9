"""Small repos, indexed in this process."""

from tests.tracer.support import write_files
from vinv.index.build import refresh
from vinv.ledger.index import read_index
from vinv.workspace.layout import Workspace


def indexed(root, files):
    write_files(root, files)
    workspace = Workspace(root.resolve())
    workspace.create_state()
    refresh(workspace)
    return workspace


def symbols_of(workspace):
    with read_index(workspace) as index:
        return {symbol.symbol: symbol for symbol in index.symbols()}


def edges_of(workspace, *kinds):
    """Each as `source kind target`, with a question mark if it is a guess."""
    with read_index(workspace) as index:
        names = {symbol.id: symbol.symbol for symbol in index.symbols()}
        return {
            f"{names[edge.source]} {edge.kind} {names[edge.target]}{'?' * edge.guessed}"
            for edge in index.edges()
            if edge.kind in kinds or not kinds
        }
