"""Sorts the functions that did not run: exempt, reached from live code, or unreferenced."""

import ast
from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator

from vinv.analysis.application import is_accessory, is_application, is_test
from vinv.index.codebase import Codebase, is_function
from vinv.index.dead.conventions import implied_leads
from vinv.index.dead.leads import OUTSIDE, Basis, Lead, public_members, written_leads
from vinv.index.dead.witness import Witness
from vinv.index.entries import find_entries
from vinv.messages.dead_code import Exemption
from vinv.messages.index import CodeSymbol


class Liveness:
    def __init__(self, code: Codebase, witness: Witness) -> None:
        self._code, self._witness = code, witness
        written = written_leads(code)
        self.leads = [*written, *implied_leads(code, witness, written)]
        self._from: defaultdict[int, list[Lead]] = defaultdict(list)
        for lead in self.leads:
            self._from[lead.source].append(lead)
        self.ran = {s.id for each in code.python.values() for s in each if witness.ran(s)}
        self._elsewhere = self._in_other_processes()
        self.dead: set[int] = set()
        self.exempt: Counter[Exemption] = Counter()
        roots = {OUTSIDE, *self.ran, *self._elsewhere}
        for symbol in code.symbols.values():
            if is_test(symbol.file):
                roots.add(symbol.id)
            if is_function(symbol) and symbol.id not in self.ran:
                if exemption := self._exemption(symbol):
                    self.exempt[exemption] += 1
                    roots.update(() if exemption == "declarations" else [symbol.id])
                else:
                    self.dead.add(symbol.id)
        self.reached = self._spread(roots)

    def _exemption(self, symbol: CodeSymbol) -> Exemption | None:
        if symbol.language != "python":
            return "other-languages"
        if not is_application(symbol.file):
            return "tests-and-migrations"
        if symbol.id in self._elsewhere:
            return "entry-points-and-other-processes"
        if self._witness.is_too_new(symbol):
            return "newer-than-the-captures"
        if self._witness.is_untraceable(symbol):
            return "untraceable"
        return "declarations" if self._only_declares(symbol) else None

    def _only_declares(self, symbol: CodeSymbol) -> bool:
        """An abstract method, an overload or a protocol's member is not meant to run."""
        if any(d.rpartition(".")[2] in ("abstractmethod", "overload") for d in symbol.decorators):
            return True
        if symbol.kind != "method":
            return False
        node = _definition(self._code.tree(symbol.file), symbol.line)
        return node is not None and all(map(_is_placeholder, node.body))

    def _in_other_processes(self) -> set[int]:
        """What entry points that no capture went through lead to, short of code that ran."""
        found = set(self._unseen_starts()) - self.ran
        queue = deque(found)
        while queue:
            symbol = self._code.symbols[queue.popleft()]
            # A name that merely matches would hide too much here. It still counts as a way in.
            leads = self._from.get(symbol.id, ())
            onward = [lead.target for lead in leads if lead.basis is not Basis.SAME_NAME]
            for target in {*onward, self._code.module(symbol).id} - found - self.ran:
                found.add(target)
                queue.append(target)
        return found

    def _unseen_starts(self) -> Iterator[int]:
        for file, symbols in self._code.python.items():
            is_migration = not is_application(file) and not is_test(file)
            if is_migration or (is_accessory(file) and symbols[0].id not in self.ran):
                yield from (symbol.id for symbol in symbols)
        for symbol, _, guard, hooks in find_entries(self._code):
            if is_test(symbol.file):
                continue
            yield symbol.id
            if hooks or symbol.kind == "class":
                yield from (member.id for member in public_members(self._code, symbol))
            lines_run = self._witness.lines_run.get(symbol.file, ())
            if guard and not any(line > guard for line in lines_run):
                yield from (lead.target for lead in self._from[symbol.id] if lead.line >= guard)

    def _spread(self, roots: Iterable[int]) -> set[int]:
        """A name that merely matches a method reaches it only once its class is in use."""
        reached, waiting = set(roots), defaultdict[int, list[int]](list)
        queue = deque(reached)
        while queue:
            current = queue.popleft()
            onward = waiting.pop(current, [])
            if owner := self._code.owner.get(current):
                onward.append(owner.id)
            for lead in self._from.get(current, ()):
                holder = self._code.owner.get(lead.target)
                is_loose = not lead.certain and current != OUTSIDE
                if is_loose and holder and holder.kind != "module" and holder.id not in reached:
                    waiting[holder.id].append(lead.target)
                else:
                    onward.append(lead.target)
            fresh = set(onward) - reached
            reached |= fresh
            queue.extend(fresh)
        return reached


def _definition(tree: ast.AST | None, line: int) -> ast.FunctionDef | ast.AsyncFunctionDef | None:
    for node in ast.iter_child_nodes(tree) if tree else ():
        if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or line):
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.lineno == line:
                return node
            return _definition(node, line)
    return None


def _is_placeholder(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.Raise) and statement.exc:
        return ast.unparse(statement.exc).startswith("NotImplementedError")
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
