"""A web server for the URL checks. Once /run/portal-broken exists, each of its pages fails in its own way."""

from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

BROKEN = Path("/run/portal-broken")


class Portal(BaseHTTPRequestHandler):
    def do_HEAD(self):
        healthy = 401 if self.path == "/private" else 200
        self.send_response(503 if BROKEN.exists() and self.path != "/text" else healthy)
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(b"Sorry \xff" if BROKEN.exists() else b"Welcome \xff")

    def log_message(self, *_):
        pass


ThreadingHTTPServer(("", 8080), Portal).serve_forever()
