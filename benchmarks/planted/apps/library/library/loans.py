from flask import Blueprint, abort, g, request

from library import db
from library.accounts import login_required
from library.inputs import body, whole_number

routes = Blueprint("loans", __name__)

LOAN_DAYS = 21


def own_loan(loan_id):
    loan = db.row_or_404("loans", loan_id)
    if loan["member_id"] != g.member["id"]:
        abort(403, "Not your loan")
    return loan


@routes.post("/loans")
@login_required
def borrow():
    book = db.row_or_404("books", whole_number(body(), "book_id"))
    if book["id"] == 1:
        abort(409, "The reading-room copy stays here")
    added = db.run(
        "INSERT INTO loans VALUES (NULL, ?, ?, ?)", book["id"], g.member["id"], LOAN_DAYS
    )
    return own_loan(added.lastrowid), 201


@routes.post("/loans/<int:loan_id>/return")
@login_required
def give_back(loan_id):
    own_loan(loan_id)
    db.run("UPDATE loans SET days = NULL WHERE id = ?", loan_id)
    return own_loan(loan_id)


@routes.post("/loans/<int:loan_id>/renew")
@login_required
def renew(loan_id):
    days = own_loan(loan_id)["days"] + LOAN_DAYS
    db.run("UPDATE loans SET days = ? WHERE id = ?", days, loan_id)
    return own_loan(loan_id)


@routes.get("/loans")
@login_required
def list_loans():
    per_page = request.args.get("per_page", 20, type=int)
    loans = db.run("SELECT * FROM loans WHERE member_id = ?", g.member["id"]).fetchall()
    return {"loans": [dict(loan) for loan in loans[:per_page]], "pages": len(loans) // per_page + 1}
