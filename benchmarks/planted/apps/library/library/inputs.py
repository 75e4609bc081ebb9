from flask import abort, request


def body():
    document = request.get_json(silent=True)
    if not isinstance(document, dict):
        abort(400, "Send a JSON object")
    return document


def text(source, key, default=None):
    value = source.get(key, default)
    if not isinstance(value, str) or not 0 < len(value) <= 120 or not value.isprintable():
        abort(400, f"{key} must be a line of text")
    return value


def whole_number(source, key):
    value = source.get(key)
    if not isinstance(value, int) or not 0 <= value < 2**31:
        abort(400, f"{key} must be a whole number")
    return value
