import json
import sys
from typing import Annotated

import typer

from vinv.cli.common import Repo


def hook(
    notices: Annotated[
        bool, typer.Option("--notices", help="The agent can show the user a message.")
    ] = False,
    repo: Repo = None,
) -> None:
    """What an agent runs when it tries to finish; see `vinv connect --hook`."""
    from vinv.messages.hook import HookAnswer
    from vinv.operations import stop_hook

    try:
        answer = stop_hook.answer(b"" if sys.stdin.isatty() else sys.stdin.buffer.read(), repo)
    except Exception as error:  # vinv's own failure must never hold an agent back
        answer = HookAnswer(notice=f"vinv could not verify the change. {error}")
    if answer.block and answer.for_cursor:
        print(json.dumps({"followup_message": answer.block}))
    elif answer.block:
        print(json.dumps({"decision": "block", "reason": answer.block}))
    elif answer.notice and notices:
        print(json.dumps({"systemMessage": answer.notice}))
    elif answer.notice:
        print(answer.notice, file=sys.stderr)
