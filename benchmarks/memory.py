"""Peak memory of whole webmend processes, for some records and for ten times as many.

python benchmarks/memory.py [--records 10000] [--times 10] [--per-page 100] [--keep FOLDER]
"""

import argparse
import json
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

from costs import Cost, run_python

TARGET = 1.3
SENTENCE = "Made by hand from seasoned oak, oiled twice, and sent within three working days."
FIELDS = {
    "sku": ".//span[@class='sku']",
    "name": ".//h2",
    "price": ".//p[@class='price']",
    "description": ".//p[@class='about']",
    "url": ".//a/@href",
}
TYPES = {"price": "price", "url": "url"}
SCHEMA = {"key": ["sku"], "fields": {name: {"type": TYPES.get(name, "text")} for name in FIELDS}}
# Linux counts a parent's peak towards its child's, so this process leaves large files to another.
COUNT = """
import sys, duckdb
sql = "SELECT count(*), count(DISTINCT sku), count(price) FROM '" + sys.argv[1] + "'"
print(*duckdb.connect().execute(sql).fetchall()[0])
"""


@dataclass
class Shop:
    records: int
    per_page: int
    rise: int = 0  # in the price of every tenth product
    price_class: str = "price"

    def page(self, number: int) -> str:
        first, last = (number - 1) * self.per_page, min(number * self.per_page, self.records)
        rows = "".join(map(self.row, range(first, last)))
        # A pager of several numbers lets the crawl fetch several pages at once.
        further = (n + 1 for n in range(number, number + 6) if n * self.per_page < self.records)
        more = "".join(f'<a class="next" href="/page/{n}">{n}</a>' for n in further)
        return f"""<!doctype html><html lang="en-GB"><head><title>Stools</title></head>
<body><main><h1>Stools</h1><p>{SENTENCE}</p><ul>{rows}</ul>{more}</main></body></html>"""

    def row(self, n: int) -> str:
        price = f"£{n % 900 + 10 + self.rise * (n % 10 == 0)}.{n % 100:02}"
        return f"""<li class="product"><a href="/p/{n}"><h2>Oak stool {n}</h2></a>
<span class="sku">OAK-{n:07}</span><p class="{self.price_class}">{price}</p>
<p class="about">{SENTENCE} Number {n}.</p></li>"""


@contextmanager
def serving(shop: Shop) -> Iterator[str]:
    class Handler(BaseHTTPRequestHandler):
        protocol_version, wbufsize = "HTTP/1.1", -1

        def do_GET(self) -> None:
            number = self.path.removeprefix("/page/")
            body = (shop.page(int(number)) if number.isdigit() else "").encode()
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: object) -> None:
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/page/1"
        finally:
            server.shutdown()


def write(path: Path, content: object) -> None:
    """JSON is YAML too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


def write_selectors(root: Path, version: int, fields: dict[str, str]) -> None:
    follow = {"next": "//a[@class='next']/@href"}
    layout = {"rows": "//li[@class='product']", "fields": fields, "follow": follow}
    write(root / f"selectors/shop/listing/v{version}.yaml", {"layouts": [layout]})
    write(root / "selectors/shop/listing/rollout.yaml", {"stable": version})


def measure(root: Path, *arguments: str, status: int = 0) -> Cost:
    return run_python(root, "-m", "webmend", *arguments, status=status)


def costs(root: Path, records: int, per_page: int) -> Iterator[tuple[str, Cost]]:
    """Take one project through its life: two crawls, exports, a break, and its repair."""

    def delivering(file: str, *arguments: str) -> Cost:
        cost = measure(root, *arguments, "-o", file)
        counts = subprocess.check_output([sys.executable, "-c", COUNT, file], cwd=root, text=True)
        if set(map(int, counts.split())) != {records}:
            sys.exit(f"{file} should have {records} records, keys and prices, and has {counts}")
        return cost

    with serving(shop := Shop(records, per_page)) as url:
        site = {"start_urls": [url], "locale": "en-GB", "politeness": {"delay": 0}}
        write(root / "spiders/shop.yaml", site | {"families": {"listing": {"match": "^/page/"}}})
        write(root / "selectors/shop/listing/schema.yaml", SCHEMA)
        write_selectors(root, 1, FIELDS)
        yield "first crawl", delivering("first.jsonl", "crawl", "shop")
        shop.rise = 1
        yield "second crawl", delivering("second.jsonl", "crawl", "shop")
        for form in ("jsonl", "csv", "parquet"):
            yield f"export to {form}", delivering(f"export.{form}", "export", "shop")
        shop.price_class = "amount"
        yield "crawl that holds all back", measure(root, "crawl", "shop", status=1)
    write_selectors(root, 2, FIELDS | {"price": ".//p[@class='amount']"})
    yield "backfill", delivering("recovered.jsonl", "backfill", "shop")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--records", type=int, default=10_000, help="in the small project")
    parser.add_argument("--times", type=int, default=10, help="the large one has so many more")
    parser.add_argument("--per-page", type=int, default=100, help="records on each page")
    parser.add_argument("--keep", type=Path, help="leave the projects in this new folder")
    given = parser.parse_args()
    few, many = given.records, given.records * given.times

    print(f"| Job | MB at {few:,} | MB at {many:,} | Ratio | CPU seconds |")
    print("|---|--:|--:|--:|--:|")
    ratios = []
    with TemporaryDirectory() as scratch:
        folder = given.keep or Path(scratch)
        runs = [costs(folder / str(n), n, given.per_page) for n in (few, many)]
        for (job, small), (_, large) in zip(*runs, strict=True):
            ratios.append(large.megabytes / small.megabytes)
            memory = f"{small.megabytes:.0f} | {large.megabytes:.0f} | {ratios[-1]:.2f}"
            seconds = f"{small.cpu_seconds:.1f} and {large.cpu_seconds:.1f}"
            print(f"| {job} | {memory} | {seconds} |", flush=True)
    print(f"\nThe worst ratio is {max(ratios):.2f}, and the target is at most {TARGET}.")


if __name__ == "__main__":
    main()
