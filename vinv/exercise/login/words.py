"""What routes and fields that have to do with accounts tend to be called."""

import re


def _any_of(words: str) -> re.Pattern[str]:
    """Matches whole words, in snake_case and camelCase too."""
    return re.compile(f"(?:(?<![A-Za-z])|(?<=[a-z])(?=[A-Z]))(?i:{words})(?![a-z])")


LOGIN_PAGE = _any_of(r"log[-_]?[io]n|sign[-_]?in|authenticate")
LOGIN = _any_of(
    r"log[-_]?[io]n|sign[-_]?in|authenticate|auth|tokens?|authtoken|sessions?|jwt|obtain"
)
SIGN_UP = _any_of(r"sign[-_]?up|register|registration|enrol+|join")
SET_UP = _any_of(
    r"set[-_]?up|install(?:er|ation)?|first[-_]?(?:run|start|use|time|user|admin)|onboarding|wizard"
    r"|init(?:iali[sz]e)?"
)
ADDS_AN_ACCOUNT = re.compile(
    r"(?:(?:user|account)s?[/_-]?(?:create|add|new)|(?:create|add|new)[_-]?(?:user|account))/?$",
    re.I,
)
ACTIVATES = _any_of(r"activat(?:e|ion)|verif(?:y|ication)|confirm(?:ation)?")
LOGOUT = _any_of(r"log[-_]?o(?:ut|ff)|sign[-_]?out|exit|revoke|blacklist")
NOT_A_WAY_IN = _any_of(
    r"log[-_]?o(?:ut|ff)|sign[-_]?out|revoke|blacklist|refresh|verify|reset|recover\w*|forgot\w*"
    r"|reminder|change|confirm|activate|callback|delete|remove|test|edit|update|set[-_]password"
)
ACCOUNTS = _any_of(r"users?|accounts?|members?|customers?|clients?|people")
OWN_ACCOUNT = _any_of(r"me|self|whoami|current|profile|user|account")
KEYS = _any_of(r"(?:api[-_]?)?keys?|tokens?")
TOUCHES_ACCOUNTS = re.compile(
    r"user|account|member|profile|/me\b|passw|auth|session|token|key|log.?o|sign.?o|exit", re.I
)

CSRF = re.compile(r"csrf|xsrf|authenticity", re.I)
PASSWORD = re.compile(r"passw|passphrase|passcode|(?<![a-z])(?:pass|pwd?)(?![a-z])", re.I)
EMAIL = re.compile(r"e-?_?mail", re.I)
USERNAME = re.compile(
    r"user[-_]?(?:name|id)?|log[-_]?in|handle|nick(?:name)?|account|identi(?:fier|ty)|id|slug", re.I
)
TOKEN = re.compile(r"token|jwt|access|key|bearer|session|secret|auth", re.I)
NOT_THE_TOKEN = re.compile(r"refresh|type|expir|csrf|xsrf|id_token|author(?!iz)", re.I)
