from vinv.agents.headless.adapter import Adapter, result_event

_HEADLESS = ("-p", "--trust", "--output-format", "stream-json")

CURSOR = Adapter(
    name="cursor",
    program="cursor-agent",
    package="see https://cursor.com/docs/cli",
    # Not `--force`, which would also allow every command.
    arguments={"read": (*_HEADLESS, "--mode", "ask"), "edit": _HEADLESS},
    ending=result_event,
    logged_out=("Authentication required",),
)
