"""Dead code: the static graph, less everything that a capture ran."""
