import ast
import inspect
import textwrap

from benchmarks.localisation import chance
from benchmarks.mutations import mutations


def test_each_fault_changes_one_line_of_the_function_it_names():
    source = inspect.getsource(textwrap).encode()
    faults = mutations(source)
    assert len({fault.kind for fault in faults}) >= 6
    for fault in faults[::5]:
        mutant = fault.apply(source)
        ast.parse(mutant)
        pairs = enumerate(zip(source.splitlines(), mutant.splitlines(), strict=True), start=1)
        assert [number for number, (old, new) in pairs if old != new] == [fault.line]
        outer = textwrap
        for name in fault.function.split("."):
            outer = getattr(outer, name, outer)
        lines, first = inspect.getsourcelines(outer)
        assert first <= fault.line < first + len(lines)


def test_a_tie_counts_as_a_draw_of_lots():
    scored = [(0.9, False), (0.5, True), *[(0.5, False)] * 7, (0.1, False)]
    assert (chance(scored, 1), chance(scored, 5), chance(scored, 9)) == (0, 0.5, 1)
    assert chance([(0.9, False)], 5) == 0
