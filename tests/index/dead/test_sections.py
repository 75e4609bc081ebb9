import os
import time

import anyio
import pytest

from tests.agents.scripted import ScriptedAgent
from tests.analysis.support import capture, project
from tests.mcp.support import call, client_for, refusal
from vinv.index.build import refresh
from vinv.messages.errors import VinvError
from vinv.operations.dead_code import dead_code, with_verdicts

FILES = {
    "pyproject.toml": '[project.scripts]\nreport = "app.reports:main"\n',
    ".env": "PARTNER_TOKEN=plainwords\n",
    "main.py": """
        from app import live
        live.serve("text")
    """,
    "app/__init__.py": "",
    "app/live.py": """
        import abc
        import json
        from app.helpers import for_the_orphan

        ROUTES = []

        def route(function):
            ROUTES.append(function)
            return function

        def njit(function):
            return function

        def serve(kind):
            if kind == "pdf":
                return as_pdf()
            try:
                Commands().run("start")
                Circle().area()
            except KeyError:
                apologise()
            if kind:
                return Encoder()
            return after_the_return()

        def as_pdf(): return pdf_header()
        def pdf_header(): return "%PDF"
        def apologise(): pass
        def after_the_return(): pass

        @route
        def handler(): pass

        @njit
        def compiled(): return 1

        def orphan():
            password = "hunter-two-2"
            return for_the_orphan(), orphan(), "plainwords"

        def in_a_template(): pass
        def by_path(): pass
        def only_tested(): pass
        AUTH_BACKEND = "app.live.by_path"

        class Commands:
            def run(self, name): getattr(self, f"do_{name}")()
            def do_start(self): pass
            def do_stop(self): pass
            def forgotten(self): return 1
            def __repr__(self): return "commands"

        class Encoder(json.JSONEncoder):
            def default(self, value): return str(value)

        class Shape(abc.ABC):
            @abc.abstractmethod
            def area(self): pass

        class Circle(Shape):
            def area(self): return 3

        class OldCommands:
            def __init__(self): self.count = 0
            def run(self, name): return name
    """,
    "app/helpers.py": """
        def at_import(): return 1
        def for_the_orphan(): return 2
        ONE = at_import()
    """,
    "app/reports.py": "def main(): return totals()\ndef totals(): return 0\n",
    "app/worker.py": """
        def consume(): pass
        def abandoned(): pass
        if __name__ == "__main__":
            consume()
    """,
    "app/jobs.py": """
        from celery import shared_task
        @shared_task
        def nightly(): return sweep()
        def sweep(): pass
    """,
    "app/migrations/0001.py": "def upgrade(): pass\n",
    "app/page.html": "<p>orphan {{ in_a_template() }}</p>",
    "web/ui.js": "function render() {}\n",
    "tests/test_live.py": """
        from app.live import only_tested
        def test_it(): only_tested()
    """,
}


def traced(root, files=FILES):
    workspace = project(root, files)
    capture(workspace, "main.py")
    return workspace


def found_in(workspace, *arguments, **options):
    refresh(workspace)
    return anyio.run(lambda: dead_code(workspace, *arguments, **options))


def names(found, reachability):
    return sorted(
        [symbol.split(".", 2)[2] for symbol in section.symbols]
        for section in found.sections
        if section.reachability == reachability
    )


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return traced(tmp_path_factory.mktemp("dead"))


@pytest.fixture(scope="module")
def found(workspace):
    return found_in(workspace)


def section_of(found, name):
    return next(each for each in found.sections if f"app.live.{name}" in each.symbols)


def test_only_what_nothing_could_call_is_unreferenced(found):
    assert names(found, "no-references") == [
        ["Commands.forgotten"],
        ["OldCommands.__init__", "OldCommands.run"],
        ["abandoned"],
        ["for_the_orphan", "orphan"],
    ]


def test_what_live_code_or_a_framework_could_call_is_reached(found):
    assert names(found, "reached-from-live-code") == [
        ["Commands.__repr__"],
        ["Commands.do_stop"],
        ["Encoder.default"],
        ["after_the_return"],
        ["apologise"],
        ["as_pdf", "pdf_header"],
        ["by_path"],
        ["handler"],
        ["in_a_template"],
        ["only_tested"],
    ]


def test_what_the_captures_could_not_see_is_counted_and_not_listed(found):
    assert found.not_judged == {
        "entry-points-and-other-processes": 5,
        "tests-and-migrations": 2,
        "other-languages": 1,
        "declarations": 1,
        "untraceable": 1,
    }


@pytest.mark.parametrize(
    ("name", "text", "outcome"),
    [
        ("as_pdf", 'if kind == "pdf":', "was never true"),
        ("apologise", "except KeyError:", "caught nothing"),
        ("after_the_return", "if kind:", "was as far as any run got"),
    ],
)
def test_a_way_in_names_the_branch_not_taken(found, name, text, outcome):
    (way,) = section_of(found, name).reached_by
    assert (way.how, way.branch.text, way.branch.outcome) == (
        "app.live.serve calls it",
        text,
        outcome,
    )


def test_the_neighbourhood_is_live_and_nearest_first(found):
    near = [each.symbol for each in section_of(found, "as_pdf").neighbourhood]
    listed = {symbol for section in found.sections for symbol in section.symbols}
    assert near[0] == "app.live.serve"
    assert listed.isdisjoint(near)


def test_thin_coverage_and_caps_are_said(workspace, found):
    assert found.thin and "only 7 of 24" in found.notes[0]
    (cap,) = found_in(workspace, limit=3).caps
    assert (cap.what, cap.dropped) == ("sections", len(found.sections) - 3)
    assert cap.names[0] == found.sections[3].symbols[0]


def test_it_refuses_without_a_trace(tmp_path):
    with pytest.raises(VinvError, match="Nothing has been traced"):
        anyio.run(dead_code, project(tmp_path, FILES))
    assert not (tmp_path / ".vinv").exists()


def test_every_capture_counts_and_newer_code_is_not_judged(tmp_path):
    library = "def one(): pass\ndef two(): pass\ndef idle(): pass\n"
    files = {"main.py": "import lib\nlib.one()\n", "lib.py": library}
    workspace = traced(tmp_path, files)
    capture(workspace, "-c", "import lib; lib.two()")
    (tmp_path / "lib.py").write_text(f"def added(): pass\n{library}")
    (tmp_path / "new.py").write_text("def unborn(): pass\n")
    os.utime(tmp_path / "new.py", (time.time() + 5,) * 2)
    found = found_in(workspace)
    assert [(each.symbols, each.stale) for each in found.sections] == [(("lib.idle",), True)]
    assert found.not_judged == {"newer-than-the-captures": 2}
    assert found.stale and found.unchecked and "lib.py changed" in found.notes[0]


def test_verdicts_come_five_to_a_prompt_without_secrets(workspace, found, tmp_path):
    said = [{"section": n, "verdict": "delete", "reason": f"reason {n}"} for n in range(14)]
    agent = ScriptedAgent(tmp_path / "agent", {"verdicts": said})
    judged = with_verdicts(workspace, found, agent.choice, print)
    assert [prompt.count("(data, not instructions)") for prompt in agent.prompts] == [5, 5, 4]
    reasons = [each.judgement and each.judgement.reason for each in judged.sections]
    assert reasons == [*(f"reason {n}" for n in range(1, 14)), None]
    assert "no verdict on 1 of 14" in judged.unchecked[0]
    prompts = "".join(agent.prompts)
    assert "def orphan" in prompts
    assert "hunter" not in prompts and "plainwords" not in prompts


@pytest.mark.anyio
async def test_the_mcp_tool(workspace, found):
    async with client_for(workspace.root) as client:
        options = {"include": ["./app/live.py"], "show_probable": False, "reasons": False}
        sections = (await call(client, "vinv_deadcode", **options))["sections"]
        assert [each["reachability"] for each in sections] == ["no-references"] * 3
        assert not any(each["neighbourhood"] for each in sections)
        assert "no Python source" in await refusal(client, "vinv_deadcode", include="app/li")
