from vinv.agents.headless.adapter import NO_FINAL_EVENT, Adapter, Ending, Event, of_type, text_at

_HEADLESS = ("--output-format", "json", "--no-ask-user", "--disable-builtin-mcps")


def _ending(events: list[Event]) -> Ending:
    for result in of_type(events, "result")[-1:]:
        succeeded = result.get("exitCode") == 0
        kind, field = (
            ("assistant.message", "content") if succeeded else ("session.error", "message")
        )
        said = of_type(events, kind)
        return Ending(succeeded, text_at(said[-1], "data", field) if said else "")
    return NO_FINAL_EVENT


COPILOT = Adapter(
    name="copilot",
    program="copilot",
    package="npm install -g @github/copilot",
    arguments={"read": _HEADLESS, "edit": (*_HEADLESS, "--allow-tool=write")},
    ending=_ending,
    logged_out=("No authentication information found", '"errorType":"authentication"'),
)
