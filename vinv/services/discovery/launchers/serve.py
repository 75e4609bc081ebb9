"""serve.py (wsgi | aiohttp) MODULE:APP PORT

Serves an app whose environment has no server for it. APP may be a call, such as `create_app()`.
"""

import importlib
import os
import sys
from socketserver import ThreadingMixIn
from wsgiref.simple_server import WSGIServer, make_server


class ThreadingServer(ThreadingMixIn, WSGIServer):
    daemon_threads = True
    request_queue_size = 128


def main(protocol: str, reference: str, port: str) -> None:
    sys.path[0] = os.getcwd()
    module, _, expression = reference.partition(":")
    app = eval(expression, vars(importlib.import_module(module)))
    if protocol == "aiohttp":
        importlib.import_module("aiohttp.web").run_app(app, host="127.0.0.1", port=int(port))
    else:
        make_server("127.0.0.1", int(port), app, ThreadingServer).serve_forever()


if __name__ == "__main__":
    main(*sys.argv[1:])
