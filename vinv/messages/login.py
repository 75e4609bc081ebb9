"""How to become each identity. Free of secrets: values are references, filled in when used."""

from typing import Literal

from vinv.messages.base import Record
from vinv.messages.case import Step

AccountName = Literal["username", "email", "id"]


class Csrf(Record):
    """Where the app hands out its anti-forgery token, and how it wants it back."""

    pages: tuple[str, ...]  # tried in order; then the address that is being written to
    header: str
    field: str = ""
    cookie: str = ""  # holds the token; without one, the token is read from the page


class Proof(Record):
    """What later requests carry to say who sends them."""

    kind: Literal["cookie", "basic", "header", "query", "given"]
    name: str = ""  # of the header or query key; for "given", of each header, with spaces between
    prefix: str = ""  # such as "Bearer "
    source: str = ""  # "body /token" in the latest answer; if empty, the account's password
    account: AccountName = "username"  # what Basic sends as the name


class Entrance(Record):
    """One way in. An app with both pages and an API may have two."""

    proof: Proof
    step: Step | None = None  # the login request, where there is one
    check: Step | None = None  # a read that works when logged in, and not otherwise


class Recipe(Record):
    identity: str
    entrances: tuple[Entrance, ...] = ()
    sign_up: Step | None = None  # sent by the new account itself, unless the step names the admin
    credential: int | None = None  # which of the service's own accounts, if it does not sign up
    id_source: str = ""  # "body /id" in the answer to `id_step`; if empty, the id is the username
    id_step: Step | None = None  # None for the answer to the sign-up
    stays_signed_in: bool = False  # the sign-up's cookie is a login, which saves a password hash
    activation: Step | None = None  # follows the sign-up; `$from` names a code in the app's mail
    source: str = ""  # where a given account was found

    @property
    def is_founder(self) -> bool:
        """Whether its account is the one that the plan's `set_up` makes."""
        return self.sign_up is None and self.credential is None

    @property
    def has_given_id(self) -> bool:
        """Whether its id comes from a sign-up that cannot be repeated without vinv."""
        return self.activation is not None and bool(self.id_source) and self.id_step is None

    @property
    def checks(self) -> tuple[Step, ...]:
        return tuple(dict.fromkeys(way.check for way in self.entrances if way.check))

    @property
    def first_entrances(self) -> tuple[Entrance, ...]:
        """The ways in that must still be taken right after the sign-up."""
        return tuple(
            way
            for way in self.entrances
            if not (self.stays_signed_in and way.proof.kind == "cookie")
        )


class LoginPlan(Record):
    recipes: tuple[Recipe, ...] = ()
    csrf: Csrf | None = None
    login_pages: tuple[str, ...] = ()  # a redirect to one of these is a refusal
    account_params: tuple[str, ...] = ()  # path parameters that hold the account's own id
    set_up: Step | None = None  # what a new world needs first; it makes the administrator

    def recipe(self, identity: str) -> Recipe | None:
        return next((recipe for recipe in self.recipes if recipe.identity == identity), None)
