"""The accounts and keys that a service will accept once it is prepared."""

import re
from collections.abc import Iterator

from vinv.messages.plan import Credential
from vinv.services.discovery.draft import Draft
from vinv.services.discovery.environment import expand
from vinv.services.discovery.first_account import FirstAccount, first_account
from vinv.services.discovery.throwaway import ADMIN_EMAIL, secret
from vinv.services.discovery.written_accounts import written_accounts

SUPERUSER_VARIABLES = ("VINV_SUPERUSER_NAME", "VINV_SUPERUSER_PASSWORD")
_PASSWORD = re.compile(r"(.*?)_+(PASSWORD|PASS|PWD)")
_ADMIN = re.compile(r"ADMIN|SUPER_?USER|ROOT|OWNER")
_PERSON = re.compile(rf"{_ADMIN.pattern}|DEMO|SEED|FIRST|INITIAL|DEFAULT|AUTH|LOGIN|USER$")
_OTHER_SYSTEMS = re.compile(
    r"POSTGRES|PG|MYSQL|MARIA|MONGO|MINIO|REDIS|RABBIT|GF_|GRAFANA|FLOWER|KEYCLOAK|LDAP|MAIL|SMTP"
    r"|(^|_)(DB|DATABASE)(_|$)"
)
_OWN_KEY = re.compile(r"((APP|ADMIN|MASTER|INTERNAL|SERVICE|X)_)?API_?(KEY|TOKEN)")
_KEY_HEADER = re.compile(r"""["'](x-[\w-]*(?:key|token)|api[-_]key)["']|\b(x_api_key)\b""", re.I)


def find_credentials(draft: Draft) -> tuple[tuple[Credential, ...], FirstAccount | None]:
    """Also the one among them that a command of the project's has yet to make."""
    found = [*_configured(draft), *_seeded(draft), *_django_superuser(draft)]
    made = None if any(credential.admin for credential in found) else first_account(draft.offered)
    found += [made.credential] if made else []
    known = {credential.username for credential in found}
    found += [each for each in written_accounts(draft) if each.username not in known]
    for credential in found:
        what = "a key" if credential.headers else "an admin" if credential.admin else "a user"
        draft.decide("login", what, credential.source)
    return tuple(found), made


def _configured(draft: Draft) -> Iterator[Credential]:
    for login in draft.start.settings.logins:
        username, password = (expand(t, draft, "logins") for t in (login.username, login.password))
        headers = {name: expand(text, draft, "logins") for name, text in login.headers.items()}
        yield Credential(username, password, headers, login.admin, "vinv's settings")


def _seeded(draft: Draft) -> Iterator[Credential]:
    reads = draft.survey.reads
    values = {name: mention.value for name, mention in draft.survey.constants.items()}
    values |= {name: each.default for name, each in reads.items() if isinstance(each.default, str)}
    values = {name.upper(): value for name, value in (values | draft.env).items() if value}
    for name, value in values.items():
        stem = found[1] if (found := _PASSWORD.fullmatch(name)) else ""
        if _PERSON.search(stem) and not _OTHER_SYSTEMS.search(stem):
            ends = ("", "_USERNAME", "_USER", "_EMAIL", "_LOGIN")
            for user in (stem + end for end in ends if stem + end in values):
                admin = bool(_ADMIN.search(stem))
                yield Credential(values[user], value, admin=admin, source=f"{user} and {name}")
        elif _OWN_KEY.fullmatch(name) and (header := _key_header(draft)):
            yield Credential(headers={header: value}, admin="ADMIN" in name, source=name)


def _key_header(draft: Draft) -> str | None:
    found = (_KEY_HEADER.search(draft.repo.text(file)) for file in draft.survey.files)
    named = next(filter(None, found), None)
    return named and (named[1] or named[2].replace("_", "-"))


def _django_superuser(draft: Draft) -> Iterator[Credential]:
    """An address is a valid name whether users are known by name or by email."""
    if draft.entry.framework == "django" and draft.mentions("django.contrib.auth"):
        models = (f for f in draft.repo.sources if "models" in f.with_suffix("").parts)
        pattern = re.compile(r"""USERNAME_FIELD\s*=\s*["'](phone|mobile)""")
        by_phone = any(pattern.search(draft.repo.text(file)) for file in models)
        account = ("+12025550100" if by_phone else ADMIN_EMAIL, secret(SUPERUSER_VARIABLES[1]))
        draft.env.update(zip(SUPERUSER_VARIABLES, account, strict=True))
        yield Credential(*account, admin=True, source="a Django superuser made for the run")
