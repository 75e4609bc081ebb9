"""Pages with no route table and no schema: only links and a form lead to the fault."""

import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs

PAGES = {
    "/": '<a href="/rooms/12">A room</a> <a href="https://elsewhere.invalid/">Away</a>',
    "/rooms/12": '<form method=post action="/book"><input type=number name=guests></form>',
}


class Pages(BaseHTTPRequestHandler):
    def answer(self, status, text=""):
        self.send_response(status)
        self.send_header("Content-Type", "text/html")
        self.send_header("Content-Length", str(len(text)))
        self.end_headers()
        self.wfile.write(text.encode())

    def do_GET(self):
        page = PAGES.get(self.path.partition("?")[0])
        self.answer(200 if page else 404, page or "")

    def do_POST(self):
        form = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode("latin-1"))
        if self.path.partition("?")[0] != "/book":
            self.answer(404)
        else:
            self.answer(500 if form.get("guests") == ["0"] else 200)

    def log_message(self, *arguments):
        pass


HTTPServer(("127.0.0.1", int(sys.argv[1])), Pages).serve_forever()
