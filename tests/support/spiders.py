"""A project made by `scrapy startproject`, with a spider for the demo shop."""

import os
import subprocess
import sys

from tests.support.projects import read_jsonl, write

FILES = {
    "store/items.py": """
        import scrapy

        class Product(scrapy.Item):
            url, name, sku, price, stock, images, slug, seen_by = (scrapy.Field() for _ in range(8))
    """,
    "store/pipelines.py": """
        class Stamp:
            def process_item(self, item):
                item["seen_by"] = "stamp"
                return item
    """,
    "store/middlewares.py": """
        class Badge:
            def process_request(self, request):
                request.headers["X-Badge"] = "store"
    """,
}
SPIDER = """
import webmend
from itemloaders.processors import Identity, MapCompose, TakeFirst
from scrapy.linkextractors import LinkExtractor
from scrapy.loader import ItemLoader
from scrapy.spiders import CrawlSpider, Rule

from store.items import Product


class ProductLoader(ItemLoader):
    default_output_processor = TakeFirst()
    price_in = MapCompose(lambda text: float(text.lstrip("£")))
    images_out = Identity()


class ShopSpider(CrawlSpider):
    name = "shop"
    start_urls = ["{url}/"]
    rules = (
        Rule(LinkExtractor(allow="/c/")),
        Rule(LinkExtractor(allow="/p/"), callback="parse_product"),
    )

    def parse_product(self, response):
{body}
"""
BY_HAND = """
        loader = ProductLoader(Product(), response=response)
        loader.add_value("url", response.url)
        loader.add_css("name", "h1::text")
        loader.add_css("sku", ".sku::text")
        loader.add_css("price", "p.price::text")
        loader.add_css("stock", ".stock::text")
        loader.add_css("images", ".gallery img::attr(src)")
        loader.add_value("slug", response.url.rpartition("/")[2].upper())
        yield loader.load_item()
"""
MANAGED = """
        for record in webmend.managed(response):
            yield record | {"url": response.url}
"""
SETTINGS = """
ADDONS = {"webmend.Addon": 500}
ITEM_PIPELINES = {"store.pipelines.Stamp": 300}
DOWNLOADER_MIDDLEWARES = {"store.middlewares.Badge": 543}
DOWNLOAD_DELAY = 0
CONCURRENT_REQUESTS_PER_DOMAIN = 8
TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
"""


def scrapy(folder, *arguments):
    result = subprocess.run(
        [sys.executable, "-m", "scrapy", *map(str, arguments)],
        cwd=folder,
        env=os.environ,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert result.returncode == 0, result.stderr
    return result


def start_project(folder, url, body=BY_HAND):
    folder.mkdir(exist_ok=True)
    scrapy(folder, "startproject", "store", ".")
    with (folder / "store/settings.py").open("a") as settings:
        settings.write(SETTINGS)
    write_spider(folder, url, body)
    return write(folder, FILES)


def write_spider(folder, url, body):
    (folder / "store/spiders/shop.py").write_text(SPIDER.format(url=url, body=body))


def crawl(project, *arguments):
    """The items in the order of their URLs, and the log."""
    log = scrapy(
        project.root, "crawl", "shop", "-O", "items.jsonl", "-L", "INFO", *arguments
    ).stderr
    return sorted(read_jsonl(project.root / "items.jsonl"), key=lambda item: item["url"]), log


def commit_all(project):
    identity = ("-c", "user.name=Tester", "-c", "user.email=tester@example.org")
    for command in (("init", "-b", "main"), ("add", "."), (*identity, "commit", "-m", "Spiders")):
        subprocess.run(["git", *command], cwd=project.root, check=True, capture_output=True)
