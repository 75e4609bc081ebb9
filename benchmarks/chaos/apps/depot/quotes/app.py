from flask import Flask, request

app = Flask(__name__)


@app.get("/share")
def share():
    people = request.args.get("people", 1, type=int)
    return {"left_over": 120 % people}  # breaks: ZeroDivisionError
