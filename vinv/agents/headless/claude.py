from vinv.agents.headless.adapter import Adapter, result_event

_HEADLESS = ("-p", "--output-format", "stream-json", "--verbose", "--strict-mcp-config")

CLAUDE = Adapter(
    name="claude",
    program="claude",
    package="npm install -g @anthropic-ai/claude-code",
    arguments={
        "read": (*_HEADLESS, "--tools=Read,Grep,Glob"),
        "edit": (*_HEADLESS, "--tools=Read,Grep,Glob,Edit,Write", "--permission-mode=acceptEdits"),
    },
    ending=result_event,
    logged_out=("authentication_failed", "Not logged in", "Invalid API key"),
)
