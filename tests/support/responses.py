"""Invented responses for the page check."""

import json

from webmend.crawl.pagecheck import check_page
from webmend.page import Page

HOST = "https://shop.example"
PRODUCT_URL = "/p/alder-kettle-4417"
KETTLE = """<h1>Alder Kettle</h1><p class="price">£42.50</p><p>In stock</p>"""
CARDS = """<ul class="grid">
<li class="card"><a href="/p/birch-teapot">Birch Teapot</a><span class="price">£24.00</span></li>
<li class="card"><a href="/p/rowan-mug">Rowan Mug</a><span class="price">£9.50</span></li></ul>"""
PROSE = (
    "<p>Each one is pressed from a single sheet, and every part can be replaced at home.</p>" * 8
)
BANNER = """<div id="cmp" role="dialog"><h2>Your privacy choices</h2>
<p>We and our partners use cookies.</p><button>Accept all</button><button>Reject</button></div>"""
PASSWORD = """<form method="post"><input type="email" name="user">
<input type="password" name="pass"><button>Go</button></form>"""


def bare(body, title=""):
    return f"<!doctype html><html><head><title>{title}</title></head><body>{body}</body></html>"


def framed(content, title="Fernwick", after=""):
    """Inside a shop's header and footer."""
    return bare(
        f"""<script defer src="/shop.js"></script>
        <div class="strip">Free delivery on orders over £60.00</div>
        <header><a href="/">Fernwick</a><nav><a href="/c/kitchen">Kitchen</a>
        <a href="/account/login">Sign in</a></nav></header><main>{content}</main>
        <footer><p>Household goods made to be repaired.</p><a href="/cookies">Cookies</a></footer>
        {after}""",
        title,
    )


def in_divs(content, title="Fernwick"):
    """The same in older markup, where no tag says what is what."""
    links = "".join(f'<a href="/c/{n}">Department {n}</a> ' for n in range(12))
    return bare(
        f"""<div id="top"><a href="/">Fernwick</a> Free delivery over £60 {links}</div>
        <div id="content">{content}</div>
        <div id="bottom">Household goods made to be repaired. {links} © Fernwick</div>""",
        title,
    )


def verdict_on(body, url=PRODUCT_URL, *, to=None, status=200, headers=None, markers=()):
    """A `body` that is no text is sent as JSON. `to` is where redirects ended."""
    kind = "text/html; charset=utf-8"
    if not isinstance(body, str | bytes):
        body, kind = json.dumps(body), "application/json"
    headers = {"content-type": kind} | {k.lower(): v for k, v in (headers or {}).items()}
    asked, final = (u if "://" in u else HOST + u for u in (url, to or url))
    page = Page(final, body.encode() if isinstance(body, str) else body, headers["content-type"])
    return check_page(page, status=status, headers=headers, requested_url=asked, markers=markers)
