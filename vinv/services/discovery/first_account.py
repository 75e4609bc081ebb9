"""An account made for the run with the project's own command, such as `create-admin`."""

import re
from dataclasses import dataclass

from vinv.messages.plan import Credential
from vinv.services.discovery.programs import Offer
from vinv.services.discovery.shell import Command
from vinv.services.discovery.subcommands import Parameter
from vinv.services.discovery.throwaway import secret

_NAME, _EMAIL = "vinvfirst", "vinvfirst@example.com"
_PERSON = r"(super-?user|admin(istrator)?(-?user)?|user|account)s?"
_ADDS = r"(create|add|new|make|register)"
_ADDS_AN_ACCOUNT = re.compile(rf"(\w+-)?({_ADDS}-?{_PERSON}|{_PERSON}-?{_ADDS})")
_SETS_UP = re.compile(r"init|setup|install|bootstrap|seed|populate")
_PASSWORD = re.compile(r"(?P<whose>(?:admin|super_?user|user|root)_)?(?:password|passwd|pass|pwd)")
_ADMIN = re.compile(r"admin|super_?-?user|root", re.I)


@dataclass(frozen=True)
class FirstAccount:
    offer: Offer
    command: Command  # holds the password
    credential: Credential


def first_account(offered: list[Offer]) -> FirstAccount | None:
    """An administrator if one can be had, by a command that does nothing else if there is one."""
    adding = [offer for offer in offered if _ADDS_AN_ACCOUNT.fullmatch(offer.subcommand.name)]
    setting_up = [offer for offer in offered if _SETS_UP.match(offer.subcommand.name)]
    accounts = filter(None, map(_filled_in, (*adding, *setting_up)))
    return max(accounts, key=lambda account: account.credential.admin, default=None)


def _filled_in(offer: Offer) -> FirstAccount | None:
    subcommand = offer.subcommand
    matches = (_PASSWORD.fullmatch(parameter.name) for parameter in subcommand.parameters)
    if (found := next(filter(None, matches), None)) is None:
        return None
    whose, password = found["whose"] or "", secret("FIRST_ACCOUNT_PASSWORD")
    words: list[str] = []
    for parameter in subcommand.parameters:
        if parameter.is_switch:
            words += [parameter.flag] if _grants_admin(parameter) else []
        elif value := password if parameter.name == found[0] else _value(parameter, whose):
            words += filter(None, (parameter.flag, value))
    if _NAME not in words and _EMAIL not in words:
        return None  # the password is something else's, such as the database's
    granted = any(_ADMIN.search(word) for word in words if word not in (_NAME, _EMAIL))
    admin = granted or bool(_ADMIN.search(subcommand.name) or _SETS_UP.match(subcommand.name))
    source = f"the project's `{' '.join(subcommand.words)}` command"
    credential = Credential(_NAME if _NAME in words else _EMAIL, password, {}, admin, source)
    return FirstAccount(offer, (*offer.command, *words), credential)


def _grants_admin(switch: Parameter) -> bool:
    return bool(_ADMIN.search(switch.name)) and not switch.name.startswith("no")


def _value(parameter: Parameter, whose: str) -> str | None:
    """Options that share the password's prefix, as `--admin-…` do, tend to be wanted together."""
    name = parameter.name.removeprefix(whose)
    if re.fullmatch(r"e?_?mail(_address)?", name):
        return _EMAIL
    if re.fullmatch(r"user_?name|user|name|login", name):
        return _NAME
    if re.fullmatch(r"roles?|groups?", name):
        return next(filter(_ADMIN.search, parameter.choices or ["admin"]), None)
    if not (parameter.required or (whose and parameter.name.startswith(whose))):
        return None
    is_folder = re.search(r"(dir|directory|folder|path)$", name)
    return next(iter(parameter.choices), "{root}" if is_folder else "vinv")
