"""A small shop and a project for it, for the tests of crawling and fetching."""

import gzip
import subprocess
import sys
import uuid
from pathlib import Path

from tests.support.projects import write
from webmend.crawl.fetcher import Fetcher, site_of
from webmend.history.ledger import Ledger
from webmend.history.tables import TABLES

ABOUT = "<p>Made by hand from oak, oiled twice, and sent within three working days.</p>" * 3
SCHEMA = "fields: {name: {type: text}, price: {type: price}}"
SHELL = '<html><body><div id="root"></div><script src="/app.js"></script></body></html>'
CHALLENGE = "<html><title>Just a moment...</title><body>Verify you are human</body></html>"


def html(body):
    return f"<html><head><title>Oak and Ash</title></head><body><main>{body}</main></body></html>"


def product(number, price="<p class='price'>£12.50</p>"):
    return html(f"<h1>Stool {number}</h1>{price}{ABOUT}")


def listing(*paths):
    return html(ABOUT + "".join(f'<a href="{path}">A stool</a>' for path in paths))


def shop(count):
    products = {f"/p/{number}": product(number) for number in range(count)}
    return {"/": listing(*products)} | products


def project_for(root: Path, site, settings="engines: [http]", politeness=""):
    site_file = f"""start_urls: [{site.url}/]
politeness: {{{politeness or "delay: 0, concurrency: 4"}, backoff: 0.01}}
families:
  product: {{match: ^/p/}}
  listing: {{match: ^/}}
{settings}
"""
    return write(
        root,
        {
            "scrapy.cfg": "[settings]\ndefault = webmend.crawl.settings\n",
            "spiders/shop.yaml": site_file,
            "selectors/shop/listing/v1.yaml": "layouts: [{follow: {all: //a/@href}}]",
            "selectors/shop/product/schema.yaml": SCHEMA,
            "selectors/shop/product/v1.yaml": selectors("price"),
        },
    )


def with_settings(project, source):
    """Give the project a settings module, in which HERE is its name, as Python imports one once."""
    name = f"settings_{uuid.uuid4().hex[:8]}"
    files = {"scrapy.cfg": f"[settings]\ndefault = {name}\n"}
    return write(project.root, files | {f"{name}.py": source.replace("HERE", name)})


def scrapy_crawl(project, *arguments):
    command = [sys.executable, "-m", "scrapy", "crawl", "shop", *arguments]
    return subprocess.run(command, cwd=project.root, capture_output=True, text=True, check=True)


def selectors(price_class):
    return f"""layouts: [{{fields: {{name: //h1, price: "//p[@class='{price_class}']"}}}}]"""


def fetch(project, url, **how):
    with Fetcher(project, site_of(project, url)) as fetcher:
        return fetcher.fetch(url, **how)


def course(fetched):
    return [(attempt.engine, attempt.outcome) for attempt in fetched.attempts]


def rows(project, table, where="true"):
    return Ledger(project.state).rows(table, where)


def in_turn(*replies):
    """A page that gives each reply once, and the last one from then on."""
    waiting = list(replies)
    return lambda _: waiting.pop(0) if len(waiting) > 1 else waiting[0]


def everything_stored(project):
    """The text of every ledger row and kept page."""
    pages = [gzip.decompress(path.read_bytes()) for path in project.state.glob("pages/*/*.gz")]
    return repr([rows(project, table) for table in TABLES]) + repr(pages)
