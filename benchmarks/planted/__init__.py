"""Three apps with bugs put there on purpose. The apps hold no hint of them; the list is here.

`tests/benchmarks/test_planted.py` reaches every bug and decoy with requests written for it.
"""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.origins import KnownFault


@dataclass(frozen=True)
class PlantedApp:
    name: str
    bugs: tuple[KnownFault, ...]
    decoys: tuple[KnownFault, ...]

    @property
    def source(self) -> Path:
        return Path(__file__).parent / "apps" / self.name


CLINIC = PlantedApp(  # FastAPI, with OpenAPI and a bearer token
    "clinic",
    bugs=(
        KnownFault("explicit null", function="change_patient"),
        KnownFault("stored text", function="write_reminder"),
        KnownFault("behind login", function="visit_rate"),
        KnownFault("admin only", function="last_slot"),
        KnownFault("four steps", function="check_in"),
        KnownFault("equality", function="opening_hours"),
        KnownFault("membership", function="quote"),
        KnownFault("prefix", function="check_referral"),
        KnownFault("range", function="procedure_room"),
        KnownFault("arithmetic", function="check_dosage"),
        KnownFault("after the handler", function="read_doctor", path="/doctors/2"),
        KnownFault("catch-all 500", function="waiting_list"),
    ),
    decoys=(
        KnownFault("deliberate 4xx", function="cancel"),
        KnownFault("deliberate 503", function="lab_results", path="/lab-results"),
        KnownFault("caught exception", function="open_on", path="/open-on"),
        KnownFault("outbound call", function="pharmacies_on_duty", path="/pharmacies"),
    ),
)

LIBRARY = PlantedApp(  # Flask, with no schema and a session cookie
    "library",
    bugs=(
        KnownFault("explicit null", function="rename_book"),
        KnownFault("stored text", function="highlight_title"),
        KnownFault("behind login", function="list_loans"),
        KnownFault("admin only", function="list_members"),
        KnownFault("four steps", function="renew"),
        KnownFault("equality", function="list_books"),
        KnownFault("membership", function="describe_branch"),
        KnownFault("prefix", function="look_up"),
        KnownFault("range", function="find_shelf"),
        KnownFault("arithmetic", function="plan_box"),
        KnownFault("after the handler", function="list_keywords", path="/keywords"),
        KnownFault("catch-all 500", function="new_arrivals"),
    ),
    decoys=(
        KnownFault("deliberate 4xx", function="borrow"),
        KnownFault("deliberate 503", function="list_ebooks", path="/ebooks"),
        KnownFault("caught exception", function="list_events", path="/events"),
        KnownFault("outbound call", function="fetch_covers", path="/covers"),
    ),
)

EXPENSES = PlantedApp(  # Django and Django REST framework, with no schema and a token
    "expenses",
    bugs=(
        KnownFault("explicit null", function="validate_notes"),
        KnownFault("stored text", function="export"),
        KnownFault("behind login", function="monthly_budget"),
        KnownFault("admin only", function="audit"),
        KnownFault("four steps", function="receipt"),
        KnownFault("equality", function="daily_allowance"),
        KnownFault("membership", function="currency_format"),
        KnownFault("prefix", function="cost_centre"),
        KnownFault("range", function="ledger_account"),
        KnownFault("arithmetic", function="mileage"),
        KnownFault("after the handler", function="categories", path="/policy/categories/"),
        KnownFault("catch-all 500", function="deadline"),
    ),
    decoys=(
        KnownFault("deliberate 4xx", function="usual_tip", path="/policy/tip/"),
        KnownFault("deliberate 503", function="card_feed", path="/policy/card-feed/"),
        KnownFault("caught exception", function="usual_tip", path="/policy/tip/"),
        KnownFault("outbound call", function="exchange_rates", path="/policy/rates/"),
    ),
)

PLANTED_APPS = (CLINIC, LIBRARY, EXPENSES)
