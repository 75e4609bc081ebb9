"""Replay and fix: offered as code actions, run in the background, reported as messages."""

from contextlib import suppress
from functools import partial

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer

from vinv.agents.gateway import choose_agent
from vinv.messages.agent import AgentChoice
from vinv.messages.episode import Episode, FixOptions
from vinv.messages.errors import VinvError
from vinv.messages.exploration import ReplayResult
from vinv.messages.finding import Finding
from vinv.messages.overview import JobStatus
from vinv.messages.text import printable
from vinv.operations.background import Jobs
from vinv.workspace.layout import Workspace

REPLAY, FIX = "vinv.replay", "vinv.fix"
PROGRESS_S = 0.5
_REPLAYED = {
    "fails": ("still fails", types.MessageType.Warning),
    "gone": ("is gone", types.MessageType.Info),
    "could-not-check": ("could not be checked", types.MessageType.Warning),
}


def code_actions(
    workspace: Workspace, finding: Finding, shown: types.Diagnostic, agent: AgentChoice
) -> list[types.CodeAction]:
    titles, arguments = {}, [str(workspace.root), finding.id]
    if finding.case or finding.probe:
        titles[REPLAY] = f"vinv: replay {finding.id} on the saved files"
    try:
        titles[FIX] = f"vinv: fix {finding.id} with {choose_agent(agent).name}"
    except VinvError:  # choosing it then explains what is missing
        titles[FIX] = f"vinv: fix {finding.id} (needs a coding agent)"
    return [
        types.CodeAction(
            title=printable(title),
            kind=types.CodeActionKind.QuickFix,
            diagnostics=[shown],
            command=types.Command(title=printable(title), command=command, arguments=arguments),
        )
        for command, title in titles.items()
    ]


def start(
    jobs: Jobs, command: str, workspace: Workspace, finding_id: str, agent: AgentChoice
) -> JobStatus:
    from vinv.operations import exercise, fix

    if command == REPLAY:
        return jobs.start("replay", partial(exercise.replay, workspace, finding_id))
    return jobs.start("fix", partial(fix.fix, workspace, finding_id, FixOptions(agent)))


async def report(server: LanguageServer, jobs: Jobs, job: JobStatus, finding_id: str) -> None:
    """Shows the job's progress where the editor can, and then its outcome."""
    token, bar, title = job.job_id, server.work_done_progress, f"vinv: {job.kind} {finding_id}"
    window, has_bar = server.client_capabilities.window, False
    if window and window.work_done_progress:
        with suppress(JsonRpcException):
            await bar.create_async(token)
            has_bar = True
            bar.begin(token, types.WorkDoneProgressBegin(inert(title)))
    while (job := await jobs.wait(token, PROGRESS_S)).state in ("queued", "running"):
        if has_bar:
            phase = job.progress.phase if job.progress else job.state
            bar.report(token, types.WorkDoneProgressReport(message=inert(phase)))
    if has_bar:
        bar.end(token, types.WorkDoneProgressEnd())
    tell(server, *_outcome(job, finding_id))


def tell(server: LanguageServer, text: str, kind: types.MessageType) -> None:
    server.window_show_message(types.ShowMessageParams(kind, inert(f"vinv: {text}")))


def inert(text: str) -> str:
    """VS Code makes `[label](command:...)` in a message a link that runs the command."""
    return printable(text).replace("](", "] (")


def _outcome(job: JobStatus, finding_id: str) -> tuple[str, types.MessageType]:
    match job.result:
        case ReplayResult(outcome=outcome, detail=detail):
            words, kind = _REPLAYED[outcome]
            return f"{finding_id} {words}. {detail}", kind
        case Episode(state="verified", id=name, detail=detail):
            undo = f"`vinv revert {name}` undoes it."
            return f"The fix of {finding_id} is verified. {detail} {undo}", types.MessageType.Info
        case Episode(state=state, id=name, detail=detail):
            more = f"See `vinv episodes {name}`."
            return f"{finding_id} is not fixed: {state}. {detail} {more}", types.MessageType.Warning
    return job.error or "", types.MessageType.Error
