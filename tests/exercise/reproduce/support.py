from tests.exercise.login.apps import notebook
from tests.exercise.login.support import step
from vinv.messages.case import Case

STYLES = [
    "oauth2",
    "invited",
    "basic",
    "basic_for_a_token",
    "key_at_sign_up",
    "forms",
    "double_submit",
]
ADMIN_SETTINGS = dict(zip(("ADMIN_USERNAME", "ADMIN_PASSWORD"), notebook.ADMIN, strict=True))


def crash(identity):
    """A note with no text has no initial."""
    made = {"$from": "0 body /id"}
    return Case(
        (
            step("POST /notes", identity, form={"text": ""}),
            step("PUT /notes/{note_id}", identity, path={"note_id": made}, json={"id": made}),
            step("POST /notes/{note_id}/initial", identity, path={"note_id": made}),
        )
    )
