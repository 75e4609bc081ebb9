"""Results of every kind, with the same text in each field that an app or an agent controls."""

from benchmarks import learning as sim
from vinv.learning.attribution import pack_standing
from vinv.learning.retrieval import retrieval_standing
from vinv.messages import journey
from vinv.messages.advice import Advice, Gain, Interval, Series
from vinv.messages.bank import Diff, Skipped
from vinv.messages.campaign import CampaignReport, FunctionReport, OracleReport, TechniqueReport
from vinv.messages.code_map import CodeMap, MappedCall, MappedFile, MappedFunction
from vinv.messages.dead_code import Branch, DeadCode, Definition, Section, WayIn
from vinv.messages.dossier import Dossier
from vinv.messages.episode import Attempt, Dispute, Episode, Mutation, Stall
from vinv.messages.feedback import Frame
from vinv.messages.finding import Finding, SourceLine
from vinv.messages.learning import Learning, Policy
from vinv.messages.outcomes import LatestRegress, Regressions
from vinv.messages.remote import Write
from vinv.messages.report import Coverage, IdentityReport, Report, UnitReport
from vinv.messages.service import ServiceReport
from vinv.messages.verdict import Gate, Line, Objection, Verdict

WHEN = "2026-01-02T03:04:05+00:00"


def finding(id, text, kind="server-error", **fields):
    file, symbol = f"{text}.py", f"{text}.{text}"
    given = {
        "service": text,
        "file": file,
        "line": 2,
        "symbol": symbol,
        "exception": text,
        "reproduce": text,
        "cause": text,
        "status": 500,
        "repeats": "confirmed",
        "frames": (Frame(file, 2, symbol, {text: text}),),
        "excerpt": (SourceLine(1, "def f():"), SourceLine(2, text)),
    }
    return Finding(id, kind, f"GET /{text}", text, **given | fields)


def report(text):
    series = Series(text, text, (1, 2, 4), (3, 5, 9), (3, 5, 9))
    advice = Advice(12, "ms", 0.4, (text,), interval=Interval(12, 9, 14), series=series)
    return Report(
        services=(
            ServiceReport(text, "served", isolation=text, limits=(text,)),
            ServiceReport("worker", "failed", text),
        ),
        units=(
            UnitReport(f"GET /{text}", 3, True, text, median_ms=1.5),
            UnitReport("GET /well", 3, True, text, median_ms=1.5),
            UnitReport(f"POST /{text}", 1, False, text, text),
        ),
        requests=7,
        coverage=Coverage(3, 4, 1, 2),
        findings=(
            finding("aaaaa1", text),
            finding("aaaaa2", text, file=None, line=None, symbol=None, frames=(), excerpt=()),
            finding("aaaaa3", text, "repeated-query", advice=advice, status=None),
            finding("aaaaa4", text, state="fixed"),
            finding("aaaaa5", text, state="ignored"),
        ),
        identities=(IdentityReport(text, True, text, text), IdentityReport(text, False, text)),
        unchecked=(text,),
        leftovers=(Write(1, "POST", f"/{text}", text, "left", text, text),),
        seed=1,
        campaign=CampaignReport(
            (OracleReport("function", 2), OracleReport(text, 0, text)),
            (TechniqueReport("function", text, 1, 9),),
            (text,),
            (FunctionReport("well", 1, True), FunctionReport(text, 1, False, text)),
        ),
    )


def dossier(text):
    told, file = report(text), f"{text}.py"
    diff = Diff("contract", f"GET /{text}", "degraded", text, text, text, text)
    regress = Regressions((), (diff,), 4, (Skipped(text, text),), (), False)
    way_in = WayIn(text, text, file, 1, Branch(1, text, text))
    unused = Definition(f"{text}.unused", file, 4, 5)
    return Dossier(
        *(text, "1.0", WHEN, told.verdict, told, WHEN),
        steps={"aaaaa1": (text,)},
        edited=("aaaaa4",),
        episodes=(_episode(text, told.findings[2]),),
        gains=(
            Gain("aaaaa3", text, "time", "proven", text, 0.4, Interval(0.35, 0.31, 0.38), 30, 19.5),
            Gain("aaaaa3", text, "time", "too-noisy", text, None, Interval(0, -1e999, 1e999)),
        ),
        regress=LatestRegress(regress, WHEN),
        writes=told.leftovers,
        journey=_journey(text, told.units),
        code_map=CodeMap(
            (MappedFile(file, text),),
            (
                MappedFunction(0, text, 1, True, 3, 1, 2),
                MappedFunction(0, "unused", 4, False, 0, 0, 0),
            ),
            (MappedCall(0, 1, "static", 0),),
            notes=(text,),
        ),
        dead=DeadCode((Section("no-references", (unused.symbol,), (unused,), 2, (way_in,)),)),
        learning=_learning(text),
        notes=(text,),
    )


def large_dossier(packages=10, modules=50, functions=10):
    files = [
        MappedFile(f"app/p{p}/m{m}.py", f"app.p{p}.m{m}")
        for p in range(packages)
        for m in range(modules)
    ]
    total = len(files) * functions
    mapped = [MappedFunction(n // functions, f"f{n}", n, True, n, 0, n) for n in range(total)]
    calls = [
        MappedCall(n, (n * k + 1) % total, "observed", k) for n in range(total) for k in (3, 7)
    ]
    broken = finding("aaaaa1", "broken", file="app/p4/m7.py", symbol="app.p4.m7.f2075")
    return Dossier(
        *("large", "1.0", WHEN, "problems-found", Report(findings=(broken,))),
        code_map=CodeMap(tuple(files), tuple(mapped), tuple(calls), 1),
    )


def _learning(text):
    packs = pack_standing(sim.fixes(sim.AGENTS["depth helps"], seed=0, episodes=100))
    rewards = sim.Searcher(sim.thumbs(0.6, 0.85), seed=0).logged(200).rewards
    retrieval = retrieval_standing([Policy(event="rolled-back", detail=text)], rewards)
    return Learning(False, packs, retrieval, (text,))


def _episode(text, about):
    objection = Objection(text, f"{text}!", text, 1)
    gates = (
        Gate("parse", "passed"),
        Gate(text, "failed", text, (objection,), (objection,), (text,)),
    )
    verdict = Verdict("rejected", gates=gates, unexecuted=(Line(text, 1),))
    diff = f"--- a/x.py\n+++ b/x.py\n@@ -1 +1 @@\n-old\n+{text}\n"
    return Episode(
        *("e1", about, "stalled", text, text),
        attempts=(Attempt(1, verdict, diff, said=text),),
        concealment=text,
        stall=Stall(1, text, text),
        disputes=(Dispute(text),),
        mutation=Mutation(2, (text,)),
    )


def _journey(text, units):
    exchange = journey.Exchange(
        text, 500, 1.0, text, True, text, text, text, "raw", text, text, text
    )
    nodes = (
        journey.CallNode(text, "request", 0, 1, 1, 2.0),
        journey.CallNode(f"{text}.{text}", "function", 1, 1, 1, 1.5, f"{text}.py"),
        journey.CallNode(text, "sql", 2, 3, 0, 1.0),
    )
    stop = journey.Stop(
        units[0],
        journey.Tried({0: 1, 500: 2}, (exchange,)),
        journey.Latency(3, 1, 2, 2, (1, 2, 4), (2, 1)),
        (journey.TracedRequest("failed", 500, nodes),),
        (0,),
    )
    listing = journey.Listing(f"{text}.{text}", f"{text}.py", 1, (text, text, text), (2,), (3,))
    return journey.Journey((stop, *map(journey.Stop, units[1:])), (listing,), (text,))
