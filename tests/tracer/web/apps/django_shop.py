import os
import sys

from django.core.asgi import get_asgi_application
from django.core.management import execute_from_command_line

__all__ = ["get_asgi_application"]

os.environ["DJANGO_SETTINGS_MODULE"] = "django_settings"

if __name__ == "__main__":
    execute_from_command_line(sys.argv)
