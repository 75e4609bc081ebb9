import contextlib

import marshmallow
import stock
import wtforms
from flask import Blueprint, Flask, Response, abort, redirect, request
from flask.views import MethodView
from werkzeug.middleware.dispatcher import DispatcherMiddleware

app = Flask(__name__)


@app.before_request
def read_locale():
    try:
        request.locale = int(request.headers.get("x-locale", ""))
    except ValueError:
        request.locale = 0


@app.errorhandler(ZeroDivisionError)
def answer_ok_anyway(error):
    return {"code": 500}


@app.errorhandler(UnicodeError)
def answer_bad_text(error):
    return {}, 422


@app.get("/items/<int:item_id>")
def read_item(item_id):
    return [stock.price_of(item_id)]


@app.get("/refuse")
def refuse():
    abort(404)


@app.get("/tidy")
def tidy():
    try:
        return stock.price_of(0)
    except KeyError:
        return {}, 500


@app.get("/search")
def search():
    wanted = request.args.get("term"), request.headers.get("X-Shop")
    return [wanted, request.cookies.get("basket"), list(request.headers.keys())]


@app.post("/orders")
def order():
    return stock.city_of(request.get_json())


@app.get("/copy")
def copy():
    options = dict(request.args.items())
    with contextlib.suppress(KeyError):
        stock.price_of(0)
    return [options.get("seed")]


@app.get("/status/<int:status>")
def answer_with(status):
    return "", status


@app.get("/divide")
def divide():
    return [1 // 0]


@app.get("/decode")
def decode():
    return b"\xff".decode()


@app.get("/invalid")
def invalid():
    return None


@app.get("/bad-header")
def bad_header():
    return "", {"x-note": "\N{SNOWMAN}"}


@app.get("/stream")
def stream():
    return Response(str(stock.price_of(item_id)) for item_id in (1, 0))


@app.get("/ticker")
def ticker():
    return Response(stock.ticker())


@app.get("/wait/<name>")
def wait(name):
    stock.wait_for_release(name)
    return ""


@app.get("/release/<name>")
def release(name):
    stock.released.add(name)
    return ""


def signed_in(view):
    def guard(*args, **kwargs):
        return view(*args, **kwargs) if "user" in request.args else redirect("/login")

    return guard


@app.get("/private")
@signed_in
def private():
    return "secret"


class ReviewForm(wtforms.Form):
    text = wtforms.StringField(
        "Text", [wtforms.validators.DataRequired(), wtforms.validators.Length(max=80)]
    )
    stars = wtforms.IntegerField()


class AddressSchema(marshmallow.Schema):
    city = marshmallow.fields.String(required=True)


class CustomerSchema(marshmallow.Schema):
    email = marshmallow.fields.Email(required=True)
    address = marshmallow.fields.Nested(AddressSchema)


class Reviews(MethodView):
    def post(self, kind):
        return [ReviewForm(request.form).validate()]

    def put(self, kind):
        return CustomerSchema().validate(request.json)


reviews = Blueprint("reviews", __name__)
reviews.add_url_rule("/<any(book, film):kind>", view_func=Reviews.as_view("reviews"))
app.register_blueprint(reviews, url_prefix="/reviews")

office = Flask("office")


@office.get("/staff/<uuid:key>")
def staff(key):
    return ""


app.wsgi_app = DispatcherMiddleware(app.wsgi_app, {"/office": office})
