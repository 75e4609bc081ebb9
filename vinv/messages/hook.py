"""The stop hook: what an agent sends, what it is told, and what is kept between turns."""

from vinv.messages.base import Record


class HookEvent(Record):
    """The fields that matter, of every agent's form."""

    hook_event_name: str = ""
    session_id: str = ""
    cwd: str = ""
    stop_hook_active: bool = False
    # Cursor's:
    conversation_id: str = ""
    workspace_roots: tuple[str, ...] = ()
    status: str = "completed"
    loop_count: int | None = None

    @property
    def folder(self) -> str:
        return next(iter(self.workspace_roots), self.cwd)

    @property
    def follows_a_block(self) -> bool:
        return self.stop_hook_active or bool(self.loop_count)

    @property
    def is_cursor(self) -> bool:
        return self.loop_count is not None


class HookAnswer(Record):
    block: str = ""  # why the agent must go on
    notice: str = ""  # for the user
    for_cursor: bool = False


class HookMemory(Record):
    base: str = ""  # the commit that the turn began at
    state: str = ""  # of the tree, when it was last looked at
    blocks: int = 0
    version: int = 1
