import os

from flask import Flask

from notes import db, views


def create_app(database="notes.sqlite3"):
    app = Flask(__name__)
    app.config.update(SECRET_KEY=os.environ.get("SECRET_KEY", "development"), DATABASE=database)
    app.teardown_appcontext(db.close)
    app.register_blueprint(views.api)
    with app.app_context():
        db.connection().executescript(db.SCHEMA)
    return app
