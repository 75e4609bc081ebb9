"""The options that the commands of `vinv deficits` share."""

from pathlib import Path
from typing import Annotated

import typer

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where to write the results.")]
Tasks = Annotated[Path, typer.Argument(metavar="TASK", help="A task, or a folder of tasks.")]
FrontierModel = Annotated[str | None, typer.Option(metavar="NAME", help="The stronger model.")]
CandidateModel = Annotated[str | None, typer.Option(metavar="NAME", help="The model to improve.")]
MinGap = Annotated[
    float, typer.Option(min=0, max=1, help="The least gap that is a deficit. Uncalibrated.")
]
MinSupport = Annotated[int, typer.Option(min=1, help="The fewest transcripts on each side.")]
Jobs = Annotated[int, typer.Option(min=1, max=64, help="Calls to the labeller at a time.")]
BaseAgent = Annotated[str | None, typer.Option(metavar="NAME", help="An agent that must fail.")]
BaseAgentCommand = Annotated[
    str | None, typer.Option(metavar="CMD", help="The same, as a command.")
]
BaseModel = Annotated[str | None, typer.Option(metavar="NAME", help="That agent's model.")]
RunnerName = Annotated[str, typer.Option("--runner", metavar="NAME", help="local or harbor.")]
Python = Annotated[
    str | None, typer.Option(metavar="PATH", help="The environment that stands in for the image.")
]
AllowHost = Annotated[
    list[str] | None, typer.Option(metavar="HOST", help="Another host that the agent may reach.")
]
AgentEnv = Annotated[
    list[str] | None, typer.Option(metavar="NAME", help="Another variable that the agent is given.")
]
HarborEnv = Annotated[
    str | None, typer.Option("--env", metavar="NAME", help="Harbor's environment, such as modal.")
]
Concurrent = Annotated[int | None, typer.Option(min=1, help="Harbor's trials at a time.")]
HarborArg = Annotated[
    list[str] | None, typer.Option(metavar="ARG", help="Passed on to `harbor run`.")
]
