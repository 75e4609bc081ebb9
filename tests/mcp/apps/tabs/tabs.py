from flask import Flask

app = Flask(__name__)


def share(cents, people):
    return cents // people


def bill(people):
    return {"each": share(1200, people)}


@app.get("/split/<int(max=9):people>")
def split(people):
    return bill(people)
