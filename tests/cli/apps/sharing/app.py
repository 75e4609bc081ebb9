from flask import Flask, request

app = Flask(__name__)


def share_of(total, people):
    return total // people


@app.get("/share")
def share():
    return {"each": share_of(100, request.args.get("people", 4, type=int))}
