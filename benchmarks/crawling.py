"""A crawl against a bare Scrapy spider with the same XPaths, as whole processes on loopback.

python benchmarks/crawling.py [--pages 1500] [--kilobytes 70] [--rounds 5] [--addon [--delay S]]
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from costs import Cost, run_python
from crawling_site import FIELDS, LINKS, SCHEMA

CONCURRENCY = 16
SITE = Path(__file__).with_name("crawling_site.py")
BARE = """
import scrapy

class Bare(scrapy.Spider):
    name = "bare"
    start_urls = [{url!r}]
    custom_settings = {{
        "CONCURRENT_REQUESTS": {concurrency},
        "CONCURRENT_REQUESTS_PER_DOMAIN": {concurrency},
        "DOWNLOAD_DELAY": 0,
        "LOG_LEVEL": "ERROR",
        "REMOTE_CONTROL_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
    }}

    def parse(self, response):
        yield from response.follow_all(xpath={links[products]!r}, callback=self.product)
        yield from response.follow_all(xpath={links[next]!r})

    def product(self, response):
        fields = {fields!r}
        yield {{name: response.xpath(f"string({{path}})").get() for name, path in fields.items()}}
"""
SCRAPY = ["scrapy", "runspider", "bare.py", "-O", "out.jsonl"]
COMMANDS = {
    "bare Scrapy": SCRAPY,
    "with the add-on": [*SCRAPY, "-s", 'ADDONS={"webmend.Addon": 500}'],
    "webmend": ["webmend", "crawl", "shop", "-o", "out.jsonl"],
}


@contextmanager
def serving(products: int, kilobytes: int) -> Iterator[str]:
    command = [sys.executable, SITE, str(products), str(kilobytes)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def write_project(root: Path, url: str) -> None:
    """JSON is YAML too."""
    files = {
        "spiders/shop.yaml": {
            "start_urls": [url],
            "locale": "en-GB",
            "politeness": {"delay": 0, "concurrency": CONCURRENCY},
            "families": {"product": {"match": "^/p/"}, "listing": {"match": "^/"}},
        },
        "selectors/shop/listing/v1.yaml": {"layouts": [{"follow": LINKS}]},
        "selectors/shop/product/v1.yaml": {"layouts": [{"fields": FIELDS}]},
        "selectors/shop/product/schema.yaml": SCHEMA,
    }
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(json.dumps(content))
    spider = BARE.format(url=url, concurrency=CONCURRENCY, links=LINKS, fields=FIELDS)
    (root / "bare.py").write_text(spider)


def measure(crawler: str, url: str, products: int) -> Cost:
    with TemporaryDirectory() as folder:
        write_project(root := Path(folder), url)
        cost = run_python(root, "-m", *COMMANDS[crawler])
        if (root / "out.jsonl").read_text().count("\n") != products:
            sys.exit(f"{crawler} did not get every record:\n{(root / 'log').read_text()}")
    return cost


def middle(costs: list[Cost]) -> Cost:
    return Cost(*map(median, zip(*(vars(cost).values() for cost in costs), strict=True)))


def show(crawler: str, products: int, cost: Cost) -> None:
    figures = f"{cost.seconds:.1f} | {cost.cpu_seconds:.1f} | {products / cost.seconds:.0f}"
    print(f"| {crawler} | {products} | {figures} | {cost.megabytes:.0f} |", flush=True)


def compare(products: int, kilobytes: int, rounds: int, other: str) -> dict[str, Cost]:
    crawlers = ("bare Scrapy", other)
    with serving(products, kilobytes) as url:
        turns = [{c: measure(c, url, products) for c in crawlers} for _ in range(rounds)]
    costs = {crawler: middle([turn[crawler] for turn in turns]) for crawler in crawlers}
    for crawler, cost in costs.items():
        show(crawler, products, cost)
    return costs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=1500, help="product pages")
    parser.add_argument("--kilobytes", type=int, default=70, help="the size of a page")
    parser.add_argument("--rounds", type=int, default=5, help="the two crawlers take turns")
    parser.add_argument("--scale-to", type=int, default=0, help="also crawl this many pages once")
    parser.add_argument("--addon", action="store_true", help="time that spider with the add-on")
    parser.add_argument("--delay", type=float, default=0, help="with --addon: between requests")
    given = parser.parse_args()
    if given.delay and not given.addon:
        parser.error("--delay needs --addon")
    for crawler in ("bare Scrapy", "with the add-on"):
        delay = ["-s", f"DOWNLOAD_DELAY={given.delay}", "-s", "RANDOMIZE_DOWNLOAD_DELAY=False"]
        COMMANDS[crawler] = [*COMMANDS[crawler], *delay]
    other = "with the add-on" if given.addon else "webmend"

    print("| Crawler | Pages | Seconds | CPU seconds | Pages a second | Peak MB |")
    print("|---|--:|--:|--:|--:|--:|")
    small = compare(given.pages, given.kilobytes, given.rounds, other)
    large = compare(given.scale_to, given.kilobytes, 1, other) if given.scale_to else {}
    bare, ours = small.values()
    print(
        f"\nSpeed against bare Scrapy: {bare.seconds / ours.seconds:.2f} "
        f"({bare.cpu_seconds / ours.cpu_seconds:.2f} by CPU time)"
    )
    for crawler, cost in large.items():
        print(
            f"{crawler}, {given.scale_to / given.pages:g} times the pages: "
            f"{cost.seconds / small[crawler].seconds:.1f} times the time, "
            f"{cost.megabytes / small[crawler].megabytes:.2f} times the memory"
        )


if __name__ == "__main__":
    main()
