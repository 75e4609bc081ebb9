from vinv.agents.headless.adapter import NO_FINAL_EVENT, Adapter, Ending, Event, of_type, text_at

_HEADLESS = ("exec", "--json", "--skip-git-repo-check", "--sandbox")


def _ending(events: list[Event]) -> Ending:
    for last in of_type(events, "turn.completed", "turn.failed")[-1:]:
        if last["type"] == "turn.failed":
            return Ending(False, text_at(last, "error", "message"))
        items = of_type(events, "item.completed")
        said = [item for item in items if text_at(item, "item", "type") == "agent_message"]
        return Ending(True, text_at(said[-1], "item", "text") if said else "")
    return NO_FINAL_EVENT


CODEX = Adapter(
    name="codex",
    program="codex",
    package="npm install -g @openai/codex",
    arguments={"read": (*_HEADLESS, "read-only"), "edit": (*_HEADLESS, "workspace-write")},
    ending=_ending,
    logged_out=("Not logged in", "could not be refreshed", "401 Unauthorized"),
)
