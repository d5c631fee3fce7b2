"""The shop that crawling.py crawls: pages built like a real shop's, from a light server."""

import asyncio
import json
import sys
from functools import cache, partial

PER_LISTING = 50
FIELDS = {
    "sku": "//span[@class='sku']",
    "name": "//h1",
    "price": "//div[@id='buy']/p[@class='price']",
    "availability": "//p[@class='stock']",
    "description": "//div[@class='description']",
    "image": "//img[@class='photo']/@src",
}
TYPES = {"price": "price", "availability": "availability", "image": "url"}
SCHEMA = {"key": ["sku"], "fields": {name: {"type": TYPES.get(name, "text")} for name in FIELDS}}
LINKS = {"products": "//a[@class='card']/@href", "next": "//a[@class='next']/@href"}

SENTENCE = "Made by hand from seasoned oak, oiled twice, and sent within three working days. "
FULL_SIZE = 188  # kilobytes, which is about the size of a real shop's page


@cache
def frame(kilobytes: int) -> tuple[str, str, str]:
    """Return a page's start, its reviews and its end. Each part grows with the page's size."""

    def some(count: int) -> range:
        return range(round(count * kilobytes / FULL_SIZE))

    menu = [
        f'<li class="menu__item level-2"><a class="menu__link" href="/c/{n}" data-track="nav-{n}">'
        f'<span class="menu__label">Department {n}</span></a></li>'
        for n in some(260)
    ]
    state = json.dumps({f"flag{n}": {"on": n % 2 == 0, "label": SENTENCE} for n in some(900)})
    style = "".join(f".c{n}{{margin:{n}px;padding:0 {n}px;display:flex}}" for n in some(500))
    reviews = "".join(
        f'<article class="review"><h3>Review {n}</h3><div class="stars"><i></i><i></i><i></i></div>'
        f"<p>{SENTENCE * 3}</p></article>"
        for n in some(20)
    )
    others = "".join(
        f'<div class="tile"><a href="/p/{n}"><img src="/t/{n}.jpg" alt="Stool {n}" loading="lazy">'
        f'<h3>Stool {n}</h3></a><p class="tile__price">£{n + 5}.00</p><button>Add</button></div>'
        for n in some(24)
    )
    header = f"<header><nav><ul>{''.join(menu)}</ul></nav></header>"
    footer = f"<footer><ul>{''.join(menu[n] for n in some(56))}</ul></footer>"
    script = f"<script>window.settings = {state}</script>"
    return (
        f"<style>{style}</style></head><body>{header}",
        reviews,
        f'<aside class="related">{others}</aside>{footer}\n{script}',
    )


def page(title: str, main: str, kilobytes: int) -> str:
    start, _, end = frame(kilobytes)
    return f"""<!doctype html><html lang="en-GB"><head><meta charset="utf-8"><title>{title}</title>
{start}<main>{main}</main>\n{end}</body></html>"""


def product(number: int, kilobytes: int) -> str:
    main = f"""<div id="buy"><h1>Oak stool {number}</h1><span class="sku">OAK-{number:06}</span>
<img class="photo" src="/i/{number}.jpg"><p class="price">£{number + 10:,}.{number % 100:02}</p>
<p class="stock">In stock</p><div class="description">{SENTENCE * 4}Number {number}.</div></div>"""
    return page(f"Oak stool {number}", f"{main}<section>{frame(kilobytes)[1]}</section>", kilobytes)


def listing(first: int, products: int, kilobytes: int) -> str:
    last = min(first + PER_LISTING, products)
    cards = "".join(f'<a class="card" href="/p/{n}">Oak stool {n}</a>' for n in range(first, last))
    more = f'<a class="next" href="/from/{last}">Next</a>' if last < products else ""
    return page("Stools", f"<h1>Stools</h1><p>{SENTENCE * 2}</p>{cards}{more}", kilobytes)


async def converse(products: int, kilobytes: int, reader, writer):
    try:
        while path := (await reader.readuntil(b"\r\n\r\n")).split()[1].decode():
            kind, _, number = path[1:].partition("/")
            if kind == "robots.txt":
                text = "User-agent: *\nDisallow: /basket"
            elif kind == "p":
                text = product(int(number), kilobytes)
            else:
                text = listing(int(number or 0), products, kilobytes)
            body = text.encode()
            head = f"Content-Type: text/html; charset=utf-8\r\nContent-Length: {len(body)}"
            writer.write(f"HTTP/1.1 200 OK\r\n{head}\r\n\r\n".encode() + body)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def serve(products: int, kilobytes: int = FULL_SIZE) -> None:
    server = await asyncio.start_server(partial(converse, products, kilobytes), "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*map(int, sys.argv[1:])))
