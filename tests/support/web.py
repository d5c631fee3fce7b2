"""A real HTTP server on loopback, whose pages a test can change."""

import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Reply:
    body: str | bytes = ""
    status: int = 200
    headers: dict = field(default_factory=dict)


class LoopbackSite:
    """`pages` maps a path with its query to HTML, a Reply, or a function of the request."""

    def __init__(self, pages=None):
        self.pages = dict(pages or {})
        self.requests = []
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self._handler())
        self.url = f"http://127.0.0.1:{self.server.server_port}"
        threading.Thread(target=self.server.serve_forever, args=(0.05,), daemon=True).start()

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def close(self):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, request):
        self.requests.append(request)
        page = self.pages.get(request.path, self.pages.get("*", Reply("Not found", 404)))
        page = page(request) if callable(page) else page
        return page if isinstance(page, Reply) else Reply(page)

    def _handler(self):
        site = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                reply = site.answer(self)
                body = reply.body.encode() if isinstance(reply.body, str) else reply.body
                defaults = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
                self.send_response(reply.status)
                for name, value in (defaults | reply.headers).items():
                    self.send_header(name, str(value))
                with suppress(ConnectionError):  # a client may have given up
                    self.end_headers()
                    self.wfile.write(body)

            do_POST = do_PATCH = do_PUT = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        return Handler
