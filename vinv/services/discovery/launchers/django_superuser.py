"""Make the run's superuser, whatever the user model. Runs in `manage.py shell`."""

import datetime
import importlib
import os
from typing import Any

django_apps = importlib.import_module("django.apps").apps
NAME = os.environ["VINV_SUPERUSER_NAME"]
EMAIL = NAME if "@" in NAME else "vinv-admin@example.com"
FLAGS = ("is_active", "is_admin", "is_staff", "is_superuser", "is_verified", "email_verified")


def sample(field: Any) -> object:
    kind = field.get_internal_type()
    if field.is_relation:
        model = field.related_model
        return model._default_manager.first() or model._default_manager.create(**required(model))
    if field.choices:
        return field.flatchoices[0][0]
    if kind == "DateTimeField":
        return importlib.import_module("django.utils.timezone").now()
    if kind == "DateField":
        return datetime.date(1990, 1, 1)
    if any(word in kind for word in ("Integer", "Decimal", "Float", "Boolean")):
        return 1
    return EMAIL if "email" in field.name else "vinv"[: field.max_length]


def required(model: Any) -> dict[str, object]:
    return {
        field.name: sample(field)
        for field in model._meta.concrete_fields
        if not (field.blank or field.null or field.has_default() or field.auto_created)
    }


def make_user(model: Any) -> Any:
    """Through the project's own manager if it will, since that may make a profile too."""
    atomic = importlib.import_module("django.db.transaction").atomic
    fields = {name: model._meta.get_field(name) for name in model.REQUIRED_FIELDS}
    values = {name: sample(field) for name, field in fields.items() if not field.many_to_many}
    values |= {model.USERNAME_FIELD: NAME, "password": os.environ["VINV_SUPERUSER_PASSWORD"]}
    try:
        with atomic():
            model._default_manager.create_superuser(**values)
    except Exception:
        model._default_manager.create(**required(model) | values)
    return model._default_manager.get(**{model.USERNAME_FIELD: NAME})


def main() -> None:
    model = importlib.import_module("django.contrib.auth").get_user_model()
    user = model._default_manager.filter(**{model.USERNAME_FIELD: NAME}).first() or make_user(model)
    for field in model._meta.concrete_fields:
        if field.name in FLAGS:
            setattr(user, field.name, True)
    user.set_password(os.environ["VINV_SUPERUSER_PASSWORD"])
    user.save()
    if django_apps.is_installed("allauth.account"):
        addresses = django_apps.get_model("account", "EmailAddress").objects
        verified = {"verified": True, "primary": True}
        addresses.update_or_create(user=user, email=EMAIL, defaults=verified)


main()
