"""What each view shows of a given state. No host runs."""

import pytest
from msgspec.structs import replace

from tests.report import samples
from tests.tui.pilot import NEVER, piloted
from tests.tui.tally import AS_TEXT, MARKUP
from vinv.messages.control import ActorStatus, TreeStatus
from vinv.messages.exploration import Progress
from vinv.messages.jobs import JobActivity
from vinv.messages.monitor import Load, Snapshot
from vinv.messages.report import Coverage, UnitReport
from vinv.operations.monitor import RateMeter
from vinv.workspace.layout import Workspace
from vinv.workspace.logs import log_file

pytestmark = pytest.mark.anyio


@pytest.fixture
def root(tmp_path):
    (tmp_path / "vinv.toml").touch()
    return tmp_path


def exploring(service, requests):
    progress = Progress(
        service=service, phase="exploring", requests=requests, units_succeeded=2, units_total=9
    )
    return JobActivity(1, "exerciser", "Explore", "running", progress=progress)


def snapshot(text):
    actors = (
        ActorStatus("/work", None, "running", supervisor="/"),
        ActorStatus("tracer", 41, "running", 3, "/work", text, 7),
        ActorStatus("exerciser", 42, "running", supervisor="/work"),
    )
    dossier = samples.dossier(text)
    return Snapshot(
        TreeStatus(True, actors, 40, "run"),
        dossier.report,
        dossier.episodes,
        loads={41: Load(12, 50 * 2**20)},
    )


def row(top, name):
    return " ".join(next(line for line in top.screen().split("\n")[3:] if name in line).split())


async def test_a_pass_under_way_fits_80_by_24(root):
    live = replace(
        snapshot("gone"),
        episodes=(),
        jobs=(exploring("api", 1200),),
        rates={"api": (10, 80)},
        live_coverage=Coverage(30, 40, 1, 2),
    )
    async with piloted(root, look_every_s=NEVER) as top:
        await top.until("Nothing has run here yet. Start `vinv run`")
        await top.show(live)
        await top.press("1")
        await top.until("Nothing has been logged.")
        assert "api: exploring · 1,200 requests" in top.screen()
        assert row(top, "tracer") == "├ tracer ● running 41 3 7 12% 50M gone"
        assert row(top, "exerciser").endswith("exploring 2/9")

        await top.select("2", "api")
        await top.until("75% of 40 lines and 1 of 2 functions ran so far")
        assert row(top, "api") == "api ▶ exercising ━─────── 2/9 80 ▂█"

        await top.show(snapshot("gone"))
        await top.press("4")
        await top.until("Attempt 1: rejected")
        assert "✓✗" in row(top, "e1") and "✓ parse" in top.screen()


async def test_keys_move_open_copy_and_help(root):
    async with piloted(root, look_every_s=NEVER) as top:
        await top.show(snapshot("plain"))
        await top.until("aaaaa1 · server-error")
        await top.press("j")
        await top.until("aaaaa2 · server-error")
        await top.press("k", "enter")
        await top.until(lambda: "aaaaa2" not in top.screen() and "▶ 2 │ plain" in top.screen())
        await top.press("c")
        assert "clipboard" in await top.notice() and top.app.clipboard == "plain"
        await top.press("escape")
        await top.until("aaaaa2")

        for key, view in (("tab", "episodes"), ("tab", "actors"), ("shift+tab", "episodes")):
            await top.press(key)
            await top.until(lambda view=view: top.app.dashboard.current == view)
        offered = set(top.app.screen.active_bindings)
        assert "a" in offered and not {"u", "d", "r"} & offered

        await top.answer("question_mark", "does not apply", "escape")
        await top.until("Attempt 1")
        await top.press("q")
        await top.until(lambda: top.app.return_code == 0)


async def test_the_selection_stays_on_its_finding_as_others_land(root):
    whole = snapshot("plain")
    fewer = replace(whole, report=replace(whole.report, findings=whole.report.findings[1:3]))
    async with piloted(root, look_every_s=NEVER) as top:
        await top.show(fewer)
        await top.select("3", "aaaaa3")
        await top.show(whole)
        await top.until("aaaaa1 ✗ open new")
        assert top.app.dashboard.panels["findings"].selected == "aaaaa3"


async def test_markup_and_escapes_show_as_text_in_every_view(root):
    log = log_file(Workspace.holding(root), "tracer")
    log.parent.mkdir(parents=True, exist_ok=True)
    log.write_text("earlier\n" * 100 + f"printed {MARKUP}\n")
    async with piloted(root, (200, 60), look_every_s=NEVER) as top:
        await top.show(snapshot(MARKUP))
        for tab, key, labels in (
            ("1", "tracer", ["Last exit:", "printed"]),
            ("2", MARKUP, ["─", "sandbox", "Never succeeded:"]),
            ("3", "aaaaa1", ["▶ 2 │", "input"]),
            ("4", "e1", ["stalled ·", "disputed", "it said"]),
        ):
            await top.select(tab, key)
            for label in labels:
                await top.until(f"{label} {AS_TEXT}")
            assert "\x1b" not in top.screen() and "\x07" not in top.screen()
        await top.answer("a", "e1 has stalled")
        dialog = top.screen().partition("e1 has stalled ─")[2].partition("go on")[0]
        assert AS_TEXT in dialog and "\x1b" not in top.screen()


async def test_hundreds_of_endpoints_are_grouped_by_outcome(root):
    whole = snapshot("api")
    untried = (UnitReport(f"GET /{n}", 0, False, "api", "no time") for n in range(300))
    report = replace(whole.report, units=(*untried, *whole.report.units))
    async with piloted(root, look_every_s=NEVER) as top:
        await top.show(replace(whole, report=report))
        await top.press("2", "enter")
        await top.until("○ Not tried: no time (300)")
        assert top.screen().index("With a defect (1)") < top.screen().index("no time")
        await top.press("end")
        await top.until("and 200 more; see `vinv report`")


async def test_a_long_endpoint_folds_clear_of_its_figures(root):
    whole = snapshot("api")
    report = replace(whole.report, units=(UnitReport("GET /" + "x" * 90, 7, True, "api"),))
    async with piloted(root, look_every_s=NEVER) as top:
        await top.show(replace(whole, report=report))
        await top.press("2", "enter")
        await top.until("Succeeded (1)")
        first, second = (each for each in top.screen().split("\n") if "xxx" in each)
        assert first.index("GET") == second.index("x")


async def test_a_damaged_ledger_is_named(root):
    ledger = Workspace.holding(root).ledger_db
    ledger.parent.mkdir(exist_ok=True)
    ledger.write_text("no database" * 100)
    async with piloted(root, look_every_s=NEVER) as top:
        await top.until("ledger.db")
        assert "no defect" not in top.screen()


def test_a_job_that_resumes_from_a_checkpoint_has_no_negative_rate():
    meter = RateMeter()
    for second, requests in enumerate((100, 150, 120, 130)):
        rates = meter.read([exploring("api", requests)], second)
    assert rates["api"][0] == 50 and min(rates["api"]) >= 0
    assert meter.read([], 4)["api"][-1] == 0
