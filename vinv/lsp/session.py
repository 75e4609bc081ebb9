"""One editor's session: its documents, joined to the repos' findings."""

import re
from collections.abc import Iterator
from pathlib import Path

from anyio import to_thread
from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from vinv.lsp import commands, hover
from vinv.lsp.anchors import Anchor, lines_of, locate
from vinv.lsp.diagnostics import diagnostic
from vinv.lsp.pointing import pointed_at
from vinv.lsp.repos import Repo, Repos
from vinv.messages.agent import AgentChoice
from vinv.messages.finding import Finding
from vinv.messages.text import printable
from vinv.workspace.source import Source, comparable


class Session:
    def __init__(self, server: LanguageServer, agent: AgentChoice) -> None:
        self._server, self._agent = server, agent
        self.repos = Repos()
        self._published: dict[Path, tuple[str, list[types.Diagnostic]]] = {}
        self._named: dict[Path, Path] = {}  # the editor's spelling of folders behind a symlink

    def follow(self, uri: str) -> None:
        path = _path(uri)
        if path and (repo := self.repos.holding(path)):
            spelled = Path(to_fs_path(uri) or path)
            for folder in (spelled, *spelled.parents):
                if folder.resolve() == repo.workspace.root:
                    self._named.setdefault(repo.workspace.root, folder)

    async def refresh(self) -> None:
        for repo in self.repos.all():
            if trouble := await to_thread.run_sync(repo.read):
                commands.tell(self._server, trouble, types.MessageType.Error)
        files = {file for repo in self.repos.all() for file in repo.findings}
        for file in sorted(files | self._published.keys()):
            self._publish(file)

    def edited(self, uri: str) -> None:
        if file := _path(uri):
            self._publish(file)

    def code_actions(self, params: types.CodeActionParams) -> list[types.CodeAction]:
        file = _path(params.text_document.uri)
        return [
            action
            for repo, finding, anchor, shown in (self._placed(file) if file else ())
            if params.range.start.line <= anchor.row <= params.range.end.line
            for action in commands.code_actions(repo.workspace, finding, shown, self._agent)
        ]

    async def hover(self, params: types.HoverParams) -> types.Hover | None:
        file, at = _path(params.text_document.uri), params.position
        if file is None or (repo := self.repos.holding(file)) is None:
            return None
        blocks = [
            hover.of_finding(finding, anchor)
            for _, finding, anchor, _ in self._placed(file)
            if anchor.row == at.line
        ]
        lines, root = self._lines(file), repo.workspace.root
        if at.line < len(lines) and file.suffix == ".py":
            column = self._server.workspace.position_codec.position_from_client_units(lines, at)
            name = file.relative_to(root).as_posix()
            if pointed := pointed_at(name, lines, at.line, column.character):
                is_unsaved = _content(lines) != _content(_saved_lines(file))
                seen = await to_thread.run_sync(
                    lambda: hover.of_symbol(repo.workspace, pointed, is_unsaved=is_unsaved)
                )
                blocks.insert(0, seen)
        text = "\n\n".join("\n".join(block) for block in blocks if block)
        return types.Hover(self._markup(printable(text))) if text else None

    def _publish(self, file: Path) -> None:
        shown = [each for *_, each in self._placed(file)]
        earlier_uri, earlier = self._published.pop(file, ("", []))
        uri = self._open_uri(file) or earlier_uri or self._spelled(file).as_uri()
        if earlier and uri != earlier_uri:
            self._send(earlier_uri, [])
            earlier = []
        if shown != earlier:
            self._send(uri, shown)
        if shown:
            self._published[file] = (uri, shown)

    def _send(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        params = types.PublishDiagnosticsParams(uri, diagnostics)
        self._server.text_document_publish_diagnostics(params)

    def _placed(self, file: Path) -> Iterator[tuple[Repo, Finding, Anchor, types.Diagnostic]]:
        found, codec = self.repos.findings_in(file), self._server.workspace.position_codec
        if found and (lines := self._lines(file)):
            for repo, finding in found:
                anchor, root = locate(finding, lines), self._spelled(repo.workspace.root)
                yield repo, finding, anchor, diagnostic(finding, anchor, lines, root, codec)

    def _lines(self, file: Path) -> list[str]:
        """The editor's text if it has the file open, else the saved text."""
        if uri := self._open_uri(file):
            return lines_of(self._server.workspace.get_text_document(uri).source)
        return _saved_lines(file)

    def _open_uri(self, file: Path) -> str | None:
        documents = self._server.workspace.text_documents.values()
        return next((each.uri for each in documents if _path(each.uri) == file), None)

    def _spelled(self, path: Path) -> Path:
        for root, named in self._named.items():
            if path.is_relative_to(root):
                return named / path.relative_to(root)
        return path

    def _markup(self, text: str) -> types.MarkupContent:
        """In a fence that nothing inside can close, so that an app's text stays text."""
        documents = self._server.client_capabilities.text_document
        formats = documents and documents.hover and documents.hover.content_format
        if types.MarkupKind.Markdown not in (formats or ()):
            return types.MarkupContent(types.MarkupKind.PlainText, text)
        fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
        return types.MarkupContent(types.MarkupKind.Markdown, f"{fence}text\n{text}\n{fence}")


def _path(uri: str) -> Path | None:
    """None for what is no file, such as an unnamed buffer or a diff's old side."""
    path = to_fs_path(uri) if uri.startswith("file:") else None
    return Path(path).resolve() if path else None


def _saved_lines(file: Path) -> list[str]:
    return Source(str(file.parent)).lines(file.name)


def _content(lines: list[str]) -> str:
    return "\n".join(map(comparable, lines)).rstrip()
