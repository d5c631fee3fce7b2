"""Pages that look like failures and are none."""

import pytest

from tests.support.responses import (
    BANNER,
    CARDS,
    KETTLE,
    PASSWORD,
    PROSE,
    bare,
    framed,
    in_divs,
    verdict_on,
)
from webmend.project.selectors import Selector

SOLD_OUT = "<p>Sold out</p><p>A party game for four to eight players, in a tin.</p>"
RECAPTCHA = '<div class="g-recaptcha" data-sitekey="x"></div>'
APP = '<div id="app"></div><script src="/app.js"></script>'

GOOD = {
    "tiny": "<h1>Mug</h1><p>£4</p>",
    "a heading alone": bare("<h1>Hello</h1>"),
    "a sentence alone": bare("<p>We open at nine.</p>"),
    "one word": "ok",
    "a picture alone": bare('<img src="/kettle.jpg" alt="">'),
    "links alone": bare('<a href="/p/1">One</a><a href="/p/2">Two</a>'),
    "a menu alone": bare('<nav><a href="/p/1">One</a><a href="/p/2">Two</a></nav>'),
    "tiny with a script": bare("<h1>Mug</h1><span>4.50</span><script src=/a.js></script>"),
    "a table": bare("<table><tr><td>4417</td><td>42.50</td></tr></table>"),
    "a fragment": CARDS,
    "no optional end tags": "<!doctype html><title>Mug</title><h1>Mug</h1><p>£4<p>In stock",
    "a login drawer": framed(KETTLE, after=f'<div class="drawer"><h2>Sign in</h2>{PASSWORD}</div>'),
    "a login box before it": framed(f"<div><h2>Sign in</h2>{PASSWORD}</div>{KETTLE}"),
    "a login box, no price": framed(f"<h1>Alder Kettle</h1>{SOLD_OUT}<div>{PASSWORD}</div>"),
    "a login box by a listing": framed(f"<h1>Kitchen</h1>{CARDS}<div>{PASSWORD}</div>"),
    "sign in for prices": framed(
        "<h1>Alder Kettle</h1><p>Sign in to see trade prices.</p><p>Holds 1.6 litres.</p>"
    ),
    "sign in to review": framed(
        f"<h1>Alder Kettle</h1>{SOLD_OUT}<p>You must be logged in to post a review.</p>"
    ),
    "a banner first": bare(f"{BANNER}<h1>Alder Kettle</h1>{SOLD_OUT}"),
    "a banner with an h1": bare(BANNER.replace("h2", "h1") + f"<h1>Kettle</h1>{SOLD_OUT}"),
    "an unnamed banner": bare(
        f"<div>We use cookies. <button>Accept</button></div><div><h2>Kettle</h2>{SOLD_OUT}</div>"
    ),
    "an unnamed banner after": bare(
        f"<h1>Kettle</h1>{SOLD_OUT}<div>We use cookies. <button>Accept</button></div>"
    ),
    "a review form's captcha": framed(
        f"<h1>Alder Kettle</h1>{SOLD_OUT}<form><textarea></textarea>{RECAPTCHA}</form>"
    ),
    "a contact form's captcha": framed(
        f"<h1>Contact us</h1><form><input name=a><input name=b>{RECAPTCHA}"
        "<label>Please confirm you are not a robot</label></form>"
    ),
    "a vendor's script": framed(
        f"<h1>Kettle</h1>{SOLD_OUT}", after='<script src="/_Incapsula_Resource?x=1"></script>'
    ),
    "a noscript": framed(f"<noscript>Please enable JavaScript.</noscript>{KETTLE}"),
    "reviews still loading": framed(f'{KETTLE}<div class="skeleton">Loading reviews…</div>'),
    "sold out, reviews loading": framed(
        f'<h1>Kettle</h1>{SOLD_OUT}<h2>Reviews</h2><div class="spinner">Loading…</div>'
    ),
    "a hidden error": framed(f"<div hidden><h1>Something went wrong</h1></div>{KETTLE}"),
    "a template": framed(KETTLE + "<template><h1>{{ name }}</h1></template>"),
    "a basket's placeholder": framed("<span>{{ count }}</span>" + KETTLE),
    "a book on templates": framed("<h1>Mastering {{ mustache }}</h1><p>£18.00</p>"),
    "a mug named 404": framed("<h1>404 Page Not Found Mug</h1><p>£9.50</p>", "404 Not Found Mug"),
    "a price with no sign": framed(
        '<h1>Access Denied</h1><p class="price">18.00</p><button>Add to basket</button>'
    ),
    "a price before the name": framed("<article><p>£9.50</p><h1>Not Found</h1></article>"),
    "a price after a subtitle": framed("<h1>Access Denied</h1><h2>A party game</h2><p>£18.00</p>"),
    "a price in a list": framed("<h1>Access Denied</h1><ul><li>Price: £18.00</li></ul>"),
    "a price in pieces": framed("<h1>Too Many Requests</h1><p><i>£</i><b>18</b>.00</p>"),
    "sold out, oddly named": framed(
        f'<div class="product"><h1>Are You a Robot?</h1>{SOLD_OUT}</div>'
    ),
    "discontinued": framed(
        f"<h1>Alder Kettle</h1><p>This product is no longer available.</p>{CARDS}"
    ),
    "block words in a description": framed(
        "<h1>Alder Kettle</h1><p>Sold out</p><p>If the spout is blocked, rinse it. "
        "Something went wrong with yours? Send it back.</p>"
    ),
    "an article on blocks": framed(f"<h1>Why you see 'Access denied'</h1>{PROSE}"),
    "an article on 404s": framed(f"<h1>How to fix a page not found error</h1>{PROSE}"),
    "cookies to eat": framed("<h1>Oat cookies</h1><p>Allow ten minutes to cool.</p>"),
    "an empty category": framed("<h1>Ladles</h1><p>No products were found.</p>"),
    "an empty basket": framed("<h1>Your basket</h1><p>There is nothing here yet.</p>"),
    "a listing of odd names": framed(
        '<h1>Games</h1><ul><li><a href="/p/1">Access Denied</a> £18</li>'
        '<li><h3>Page Not Found</h3><a href="/p/2">More</a></li></ul>'
    ),
    "state in a script": bare(
        APP + '<script>window.__STATE__={"product":{"name":"Kettle","price":42.5}}</script>'
    ),
    "state as a literal": bare(APP + "<script>var p={name:'Kettle',price:4250}</script>"),
    "state in an attribute": bare(
        """<div id="app" data-page='{"title":"Kettle","sku":"4417"}'></div><script></script>"""
    ),
    "state in other words": bare(
        APP + '<script type="application/json">{"artikel":{"nummer":"4417","bezeichnung":'
        '"Kessel","lieferbar":true,"text":"Ein Kessel aus Stahl mit einem Griff aus Buche."}}'
        "</script>"
    ),
    "a listing's state": bare(
        APP + '<script type="application/json">{"items":[{"id":1,"name":"Teapot","url":"/p/1"},'
        '{"id":2,"name":"Mug","url":"/p/2"}]}</script>'
    ),
    "JSON-LD": bare(
        APP + '<script type="application/ld+json">{"@type":"Product","name":"Kettle"}</script>'
    ),
    "older markup": in_divs(KETTLE),
    "older markup, a listing": in_divs(f"<h2>Kitchen</h2>{CARDS}"),
    "too deep to parse": bare("<div>" * 3000 + KETTLE + "</div>" * 3000),
    "an empty list": [],
    "an empty object": {},
    "no errors": {"data": {"products": []}, "errors": []},
    "an error of zero": {"error": 0, "message": "ok", "items": []},
    "data that sounds bad": {"name": "Access Denied", "description": "captcha", "price": 18},
    "a title that sounds bad": {"id": 5120, "title": "Not Found"},
    "data beside a warning": {"items": [{"id": 1}], "errors": [{"message": "one was not found"}]},
    "a captcha setting": {"name": "Kettle", "price": 42.5, "captchaEnabled": True},
    "none found": {"items": [], "total": 0, "message": "No products found"},
}


@pytest.mark.parametrize("name", GOOD)
def test_a_good_page_is_valid(name):
    verdict = verdict_on(GOOD[name])
    assert verdict.outcome == "valid", verdict.reason


@pytest.mark.parametrize(
    ("url", "content"),
    [
        ("/search?q=access+denied", "<h1>Results for “access denied”</h1><p>0 products</p>"),
        ("/search?q=ladle", "<h1>Sorry, we couldn't find anything</h1><p>Try fewer words.</p>"),
        ("/suche?q=kelle", "<h1>Leider nichts gefunden</h1><p>Keine Treffer.</p>"),
        ("/recherche?mot=louche", "<h1>Aucun résultat</h1><p>Produit non trouvé.</p>"),
        ("/account/login", f"<h1>Sign in</h1>{PASSWORD}"),
        ("/account/register", f"<h1>Create an account</h1>{PASSWORD}"),
        ("/cookies", "<h1>Cookie policy</h1><p>We use cookies.</p><button>Accept</button>"),
        ("/blog/page-not-found", "<h1>Page not found</h1><p>A poem about losing things.</p>"),
    ],
)
def test_a_page_is_what_its_url_asks_for(url, content):
    verdict = verdict_on(framed(content), url)
    assert verdict.outcome == "valid", verdict.reason


@pytest.mark.parametrize(
    ("kind", "body"),
    [
        ("application/pdf", b"%PDF-1.4\n%%EOF\n"),
        ("image/png", b"\x89PNG\r\n"),
        ("text/csv", "sku,price\n4417,42.50\n"),
        ("text/plain", "User-agent: *\nDisallow: /captcha\n"),
        ("application/xml", '<?xml version="1.0"?><urlset><url><loc>/</loc></url></urlset>'),
        ("application/x-ndjson", '{"a": 1}\n{"a": 2}\n'),
        ("text/html", '{"sku": "4417"}'),
        ("application/json", ')]}\'\n{"sku": "4417"}'),
    ],
)
def test_other_formats_are_valid(kind, body):
    assert verdict_on(body, headers={"Content-Type": kind}).outcome == "valid"


def test_a_marker_vouches_for_a_page_and_its_absence_condemns_nothing():
    markers = [Selector.model_validate("//*[@id='pdp']")]
    notice = "<h1>Access denied</h1>"
    assert verdict_on(bare(notice), markers=markers).outcome == "blocked"
    assert verdict_on(bare(f"<div id=pdp>{notice}</div>"), markers=markers).outcome == "valid"
    assert verdict_on(bare(KETTLE), markers=markers).outcome == "valid"
    assert verdict_on(bare("<p id=pdp>"), status=404, markers=markers).outcome == "not_found"
