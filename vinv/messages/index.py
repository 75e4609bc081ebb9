"""The code index: what a file defines and mentions, the edges between, and answers from them."""

from typing import Literal

from vinv.messages.base import Message, Record

SymbolKind = Literal["module", "class", "type", "function", "method"]
EdgeKind = Literal["calls", "imports", "inherits", "decorated-by", "references"]
MentionKind = Literal["calls", "inherits", "decorated-by", "references", "quotes"]
SkipReason = Literal["huge", "generated", "binary", "unreadable", "crashed-the-parser"]


class CodeSymbol(Record):
    """A definition. Each file is one too, of kind `module`, and owns its top-level code."""

    id: int  # its place in an `Outline`; in the store, unique, and new whenever its file changes
    file: str
    language: str
    module: str
    name: str  # qualified as the tracer does it, without the module; empty for a module
    kind: SymbolKind
    line: int  # of its `def`
    first_line: int  # with its decorators, and any comment right above
    last_line: int
    content_hash: str  # of its file's path, its name and its own text; not of its position
    decorators: tuple[str, ...] = ()  # dotted names, without arguments

    @property
    def symbol(self) -> str:
        return f"{self.module}.{self.name}" if self.name else self.module

    @property
    def bare_name(self) -> str:
        return self.symbol.rpartition(".")[2]


class Mention(Record, array_like=True):
    """A name in the code, as written. `quotes` is a string that could be a name."""

    source: int  # the innermost symbol around it, by its place in the outline
    kind: MentionKind
    name: str  # dotted; `?` stands for a local variable or an expression, as in `?.save`
    line: int  # the first


class Import(Record, array_like=True):
    alias: str  # the name it binds; `*` for all, and empty for none
    module: str  # with `/` between its parts, and before them if it starts at the repo's root
    member: str = ""
    line: int = 0  # 0 for a name that the language binds unasked


class Words(Record, array_like=True):
    """What a symbol is found by: sorted bags of split words, from which no text can be rebuilt."""

    name: str
    context: str  # its file's path and the definitions around it
    prose: str  # comments, docstrings and strings
    code: str


class Links(Record, array_like=True):
    imports: tuple[Import, ...] = ()
    mentions: tuple[Mention, ...] = ()


class Outline(Record):
    """One parsed file. `words` and `texts` are in the order of `symbols`, the module first."""

    symbols: tuple[CodeSymbol, ...]
    words: tuple[Words, ...]
    texts: tuple[str, ...]  # own source, without nested definitions or secrets; never stored
    links: Links
    has_errors: bool


class CodeEdge(Record, array_like=True):
    source: int
    target: int
    kind: EdgeKind
    line: int  # in the source's file
    guessed: bool = False  # the receiver's type is unknown, and just one method has that name


class IndexedFile(Record, array_like=True):
    path: str
    stamp: str  # changes whenever the file may have
    recipe: str  # what besides its content decides its outline
    source_hash: str  # as the tracer computes it
    skipped: SkipReason | None = None
    has_errors: bool = False


class Refresh(Message):
    """Bring the index up to date. Answered with a `Refreshed`."""

    rebuild: bool = False


class Refreshed(Record):
    parsed: int = 0
    removed: int = 0


class IndexProgress(Record):
    what: str  # a plural, such as `files`
    done: int
    total: int


class IndexReport(Record):
    epoch: int  # rises whenever a file's symbols change
    files: int
    symbols: int
    edges: int
    languages: dict[str, int]  # files of each
    parsed: int  # by the indexer, since it last started on this build
    removed: int
    skipped: dict[str, int]  # by reason; `environment` counts folders
    skipped_paths: dict[str, str]  # the first few, with the reason
    syntax_errors: tuple[str, ...]  # files indexed as far as they parse
    notes: tuple[str, ...] = ()
    vectors: int = 0  # one for each symbol and file; none without a model


class RuntimeFacts(Record):
    """From the newest capture in which a function ran, or else the newest that there is."""

    capture: str
    ran: bool
    calls: int = 0
    errors: int = 0
    mean_ms: float | None = None
    stale: bool = False  # its file has changed since


class Hit(Record):
    symbol: str
    kind: SymbolKind
    file: str
    line: int
    last_line: int
    score: float  # comparable within one answer only
    exact: bool  # the query is its name
    definition: str  # read from the file now
    definition_line: int  # where that text starts
    omitted_lines: int = 0
    runtime: RuntimeFacts | None = None  # None with no capture, or for what the tracer cannot see


class SearchResults(Record):
    mode: Literal["hybrid", "lexical"]
    results: tuple[Hit, ...]
    epoch: int
    vinv_decision_id: str = ""
    notes: tuple[str, ...] = ()


class Draw(Record):
    """A number of results that vinv chose, because the caller left it open."""

    top_k: int
    propensity: float  # the chance that it had of being chosen
    generation: int  # of the policy
    is_canary: bool = False


class Decision(Record):
    """One answered query. Its text is not kept, since it may hold a credential."""

    id: str
    mode: str
    epoch: int
    query_words: int
    symbols: tuple[str, ...]
    draw: Draw | None = None
    version: int = 1


class Reward(Record):
    decision: Decision
    reward: float
    outcome: str | None = None
    late: bool = False  # the index had changed since the decision


class RewardReceipt(Record):
    decision_id: str
    stored: bool
    reward: float  # the one that stands
    note: str = ""
