"""A race in words, as a finding shows it: no script without vinv could force the switch."""

from vinv.campaign.races.call_scenes import CallScene
from vinv.campaign.races.request_scenes import RequestScene
from vinv.campaign.races.search import Switch
from vinv.exercise.reproduce import shell_lines
from vinv.messages.case import Case
from vinv.messages.login import LoginPlan


def describe_calls(scene: CallScene, switch: Switch, finding: str) -> str:
    held, other = scene.pair[switch.party], scene.pair[1 - switch.party]
    lines = [*scene.setup.splitlines(), f"thread 1: {held}", f"thread 2: {other}", *scene.reads]
    return "\n".join([*(f"# {line}" for line in lines), _forcing(switch, "Thread 1", finding)])


def describe_requests(scene: RequestScene, switch: Switch, login: LoginPlan, finding: str) -> str:
    pair = (scene.pair[switch.party], scene.pair[1 - switch.party])
    lines = shell_lines(Case((*scene.setup.steps, *pair)), login).splitlines()
    return "\n".join(
        [
            *(f"# {line}" for line in lines),
            "# The last two requests are sent at once.",
            _forcing(switch, "The first", finding),
        ]
    )


def _forcing(switch: Switch, who: str, finding: str) -> str:
    place = f"{switch.point.file}:{switch.point.line}"
    return f"# {who} is held at {place} while the other runs.\nvinv replay {finding}"
