"""This server runs the demo shop. `POST /design/<name>` redesigns it while it runs."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import parse_qsl, urlsplit

from webmend.demo import designs
from webmend.demo.designs import PAGE_SIZE, WARES, catalogue
from webmend.errors import UsageError
from webmend.project.base import suggest

PORT = 8400
DESIGNS = ("classic", "new", "app")  # app: the new design, drawn by a script


class Shop:
    def __init__(self, port: int = 0, design: str = "classic") -> None:
        if design not in DESIGNS:
            raise UsageError(f"there is no design '{design}'", suggest(design, DESIGNS))
        self.design = design
        try:
            self._server = _Server(("127.0.0.1", port), _Handler)
        except OSError as error:
            problem = f"cannot listen on port {port}: {error.strerror}"
            raise UsageError(problem, "choose another --port") from None
        self._server.shop = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def answer(self, target: str) -> tuple[str | None, str]:
        """Return the body for a path and query, or None if there is none, and its media type."""
        address = urlsplit(target)
        path, query = address.path, dict(parse_qsl(address.query))
        if path == "/robots.txt":
            return "User-agent: *\nDisallow: /basket\n", "text/plain"
        if path.startswith("/img/"):
            return designs.PHOTO, "image/svg+xml"
        if path == "/app.js":
            page = self._product(query.get("page", ""))
            return page and designs.drawing_script(page), "text/javascript"
        if path.startswith("/c/"):
            return self._listing(path.removeprefix("/c/"), query.get("page", "1")), "text/html"
        if (page := self._product(path)) and self.design == "app":
            return designs.shell(path), "text/html"
        return designs.home() if path == "/" else page, "text/html"

    def _listing(self, category: str, page: str) -> str | None:
        if category not in WARES or not page.isdecimal():
            return None
        products = [p for p in catalogue(later=self.design != "classic") if p.category == category]
        end = int(page) * PAGE_SIZE
        next_page = int(page) + 1 if end < len(products) else None
        return designs.listing(category, products[end - PAGE_SIZE : end], next_page)

    def _product(self, path: str) -> str | None:
        products = catalogue(later=self.design != "classic")
        render = designs.classic_product if self.design == "classic" else designs.new_product
        for index, product in enumerate(products):
            if product.path == path:
                return render(product, [products[index - step] for step in (5, 11, 17)])
        return None


class _Server(ThreadingHTTPServer):
    request_queue_size = 64
    shop: Shop


class _Handler(BaseHTTPRequestHandler):
    server: _Server

    def do_GET(self) -> None:
        self._send(*self.server.shop.answer(self.path))

    def do_POST(self) -> None:
        design = self.path.removeprefix("/design/")
        if design in DESIGNS:
            self.server.shop.design = design
        self._send(f"The design is now {design}.\n" if design in DESIGNS else None, "text/plain")

    def _send(self, text: str | None, media_type: str) -> None:
        body = (text or "Not found").encode()
        self.send_response(200 if text else 404)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass
