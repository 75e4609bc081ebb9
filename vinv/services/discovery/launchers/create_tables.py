"""create_tables.py MODULE:APP

Makes the tables of a Flask-SQLAlchemy app whose README would have you do it in `flask shell`.
"""

import importlib
import os
import sys


def main(reference: str) -> None:
    sys.path[0] = os.getcwd()
    app = importlib.import_module("flask.cli").ScriptInfo(app_import_path=reference).load_app()
    with app.app_context():
        extension = app.extensions["sqlalchemy"]
        getattr(extension, "db", extension).create_all()  # `db` before Flask-SQLAlchemy 3


if __name__ == "__main__":
    main(sys.argv[1])
