import json
import re
from urllib.request import urlopen

from flask import Blueprint, abort, current_app, request

from library import db
from library.accounts import login_required
from library.inputs import body, text, whole_number

routes = Blueprint("catalogue", __name__)

BRANCH_FLOORS = {"central": 4, "harbour": 1}
MOBILE_STOPS = ("market-square", "school-lane")
MAP_DRAWERS = {91200: "A", 91201: "B"}
BOX_CAPACITY_MM = 1420


@routes.get("/books")
def list_books():
    books = [dict(row) for row in db.run("SELECT * FROM books ORDER BY id DESC LIMIT 20")]
    if request.args.get("format") == "marc21":
        return [{"245": book["title"], "100": book["author"]} for book in books]
    return books


@routes.post("/books")
@login_required
def add_book():
    form = body()
    title, keyword = text(form, "title"), text(form, "keyword", "the")
    added = db.run("INSERT INTO books (title, keyword) VALUES (?, ?)", title, keyword)
    return db.row_or_404("books", added.lastrowid), 201


@routes.get("/books/<int:book_id>")
def read_book(book_id):
    return db.row_or_404("books", book_id)


@routes.patch("/books/<int:book_id>")
@login_required
def rename_book(book_id):
    book, form = db.row_or_404("books", book_id), body()
    if form.get("title") is not None:
        text(form, "title")
    db.run("UPDATE books SET title = ? WHERE id = ?", form.get("title", book["title"]), book_id)
    return db.row_or_404("books", book_id)


@routes.get("/books/<int:book_id>/highlighted")
def highlight_title(book_id):
    book = db.row_or_404("books", book_id)
    return {"title": re.sub(book["keyword"], r"*\g<0>*", book["title"])}


@routes.get("/books/<int:book_id>/keywords")
def list_keywords(book_id):
    book = db.row_or_404("books", book_id)
    if request.args.get("with_title"):
        return {"keywords": {book["keyword"], *book["title"].lower().split()}}
    return {"keywords": [book["keyword"]]}


@routes.get("/branches")
def describe_branch():
    name = request.args.get("name", "central")
    if name not in BRANCH_FLOORS and name not in MOBILE_STOPS:
        abort(404, "No such branch")
    return {"name": name, "floors": BRANCH_FLOORS[name]}


@routes.get("/lookup")
def look_up():
    query = request.args.get("q", "")
    if query.startswith("isbn:"):
        return {"kind": "isbn", "check_digit": int(query[5:][12])}
    return {"kind": "words", "words": query.split()[:10]}


@routes.get("/shelves/<int:class_number>")
def find_shelf(class_number):
    if class_number >= 91200 and class_number <= 91249:
        return {"shelf": "Map drawer " + MAP_DRAWERS.get(class_number // 10)}
    return {"shelf": f"Aisle {class_number % 12 + 1}"}


@routes.post("/boxes/plan")
def plan_box():
    needed_mm = whole_number(body(), "volumes") * 35 + 20
    if needed_mm == BOX_CAPACITY_MM:
        return {"boxes": 1, "note": "Exactly " + needed_mm + " mm: pack without padding"}
    return {"boxes": needed_mm // BOX_CAPACITY_MM + 1, "note": ""}


@routes.get("/new-arrivals")
def new_arrivals():
    days = int(request.args.get("days", 7))
    return {"days": min(max(days, 1), 90), "books": []}


@routes.get("/events")
def list_events():
    try:
        month = int(request.args.get("month", ""))
    except ValueError:
        current_app.logger.warning("No usable month; showing January", exc_info=True)
        month = 1
    if not 1 <= month <= 12:
        abort(422, "month must be from 1 to 12")
    return {"month": month, "events": []}


@routes.get("/ebooks")
def list_ebooks():
    abort(503, "E-books are not enabled at this library")


@routes.get("/covers")
def fetch_covers():
    with urlopen("http://covers.invalid/latest", timeout=2) as answer:
        return json.load(answer)
