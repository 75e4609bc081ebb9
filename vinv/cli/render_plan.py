from rich.text import Text

from vinv.cli.common import console, count, printable
from vinv.cli.render_report import identity_rows, row, service_rows
from vinv.messages.exploration import PlannedUnit
from vinv.messages.outcomes import Plans
from vinv.messages.report import IGNORED


def print_plans(plans: Plans) -> None:
    rows = list(service_rows(plans.services))
    for plan in plans.plans:
        wanted = [unit for unit in plan.units if unit.skipped != IGNORED]
        for unit in wanted:
            console().print(_unit(unit))
        if ignored := len(plan.units) - len(wanted):
            rows.append(row("Ignored", f"{count(ignored, 'route')}, by the settings"))
        rows += identity_rows(plan.identities)
        rows += [row("Scenario", scenario) for scenario in plan.scenarios]
        rows += [row("Limit", limit, "yellow") for limit in plan.limits]
    console().print(Text("\n").join([Text(), *rows]))


def _unit(unit: PlannedUnit) -> Text:
    text = Text.assemble((printable(unit.id), "bold"), (printable(f"  {unit.handler}"), "dim"))
    if unit.skipped:
        text.append(printable(f"\n  left alone: {unit.skipped}"), "yellow")
    for each in unit.inputs:
        kind = each.kind if each.required else f"{each.kind}, optional"
        text.append(printable(f"\n  {each.location} {each.name} ({kind})"))
        text.append(printable(f"  {each.example}"), "cyan")
    return text
