"""Run as a script, with no scrapy.cfg: crawls NAME=KIND=URL for each argument, all at once."""

import sys
from dataclasses import dataclass

import scrapy
from scrapy.crawler import AsyncCrawlerProcess


@dataclass
class Product:
    name: str
    price: float | None
    was: str | None
    in_stock: bool


class Plain(scrapy.Spider):
    def parse(self, response):
        yield from response.follow_all(css="a.card", callback=self.parse_product)
        yield from response.follow_all(css="a.next")

    def parse_product(self, response):
        yield {
            "url": response.url,
            "name": response.css("h1::text").get(),
            "price": response.css(".price::text").get(),
            "maker": {"name": response.css(".maker::text").get(), "country": "GB"},
        }


class LoggingIn(Plain):
    async def start(self):
        yield scrapy.Request(f"{self.start_urls[0]}login", self.log_in)

    def log_in(self, response):
        yield response.follow("/session", method="POST", body="user=a&password=b")


class Typed(Plain):
    async def parse_product(self, response):
        price = response.css(".price::text").re_first(r"[\d.]+")
        return Product(
            name=response.css("h1::text").get(),
            price=price and float(price),
            was=response.css(".was::text").get(),
            in_stock=response.css(".stock::text").get() == "In stock",
        )


class Lists(Plain):
    def parse_product(self, response):
        yield {name: response.css(f".{name}::text").getall() for name in ("price", "maker")}


class Raising(Plain):
    def parse_product(self, response):
        price = float(response.css(".price::text").get().strip("£"))
        yield {"name": response.css("h1::text").get(), "price": price}


class Choosy(Plain):
    def parse_product(self, response):
        if price := response.css(".price::text").get():
            yield {"name": response.css("h1::text").get(), "price": price}


class Rows(scrapy.Spider):
    def parse(self, response):
        for row in response.css("li.tile"):
            yield {"name": row.css("a::text").get(), "price": row.css(".cost::text").get()}
        yield from response.follow_all(css="a.next")


if __name__ == "__main__":
    settings = {"ADDONS": {"webmend.Addon": 500}, "LOG_LEVEL": "WARNING"}
    process = AsyncCrawlerProcess(
        settings | {"TELNETCONSOLE_ENABLED": False, "REMOTE_CONTROL_ENABLED": False}
    )
    for name, kind, url in (argument.split("=") for argument in sys.argv[1:]):
        process.crawl(globals()[kind], name=name, start_urls=[url])
    process.start()
