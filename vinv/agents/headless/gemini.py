from vinv.agents.headless.adapter import NO_FINAL_EVENT, Adapter, Ending, Event, of_type, text_at

_HEADLESS = ("--output-format", "stream-json", "--skip-trust", "--approval-mode")


def _ending(events: list[Event]) -> Ending:
    for result in of_type(events, "result")[-1:]:
        if result.get("status") != "success":
            return Ending(False, text_at(result, "error", "message"))
        answer = ""
        for event in of_type(events, "message", "tool_use"):
            if event["type"] == "tool_use":  # what came before it was thinking aloud
                answer = ""
            elif event.get("role") == "assistant":
                answer += text_at(event, "content")
        return Ending(True, answer)
    return NO_FINAL_EVENT


GEMINI = Adapter(
    name="gemini",
    program="gemini",
    package="npm install -g @google/gemini-cli",
    arguments={"read": (*_HEADLESS, "default"), "edit": (*_HEADLESS, "auto_edit")},
    ending=_ending,
    logged_out=("Please set an Auth method", "you must specify the GEMINI_API_KEY"),
)
