import os

from dotenv import load_dotenv
from flask import Flask
from werkzeug.exceptions import HTTPException

from library import accounts, catalogue, db, loans


def create_app():
    load_dotenv()
    app = Flask(__name__)
    app.secret_key = os.environ["SECRET_KEY"]
    app.teardown_appcontext(db.close)
    for blueprint in (accounts.routes, catalogue.routes, loans.routes):
        app.register_blueprint(blueprint)

    @app.errorhandler(Exception)
    def answer_in_json(error):
        if isinstance(error, HTTPException):
            return {"error": error.description}, error.code
        app.logger.exception("Unhandled error")
        return {"error": "Something went wrong"}, 500

    with app.app_context():
        db.create_tables()
        accounts.add_member(os.environ["ADMIN_USERNAME"], os.environ["ADMIN_PASSWORD"], True)
    return app
