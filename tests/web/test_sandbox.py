"""A scraped page is hostile: it runs nothing, asks for nothing, and its text stays text."""

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.fleet import NEW, shop_pages
from tests.support.web import Reply
from webmend.operate.styles import css_of
from webmend.page import Page
from webmend.web.sandbox import sandboxed

CASE = "shop-product-1"
CSS = {"Content-Type": "text/css"}
HOSTILE = """<script>fetch("{url}/script")</script><iframe src="{url}/frame"></iframe>
<img src="{url}/img" srcset="{url}/srcset 2x" onerror="top.document.title='ran'">
<object data="{url}/object"></object><video poster="{url}/poster" src="{url}/video"></video>
<link rel="prefetch" href="{url}/link"><link rel="stylesheet" href="{url}/foreign.css">
<meta http-equiv="refresh" content="200;{url}/refresh"><p style="background:url({url}/style)">x</p>
<a id="away" href="{url}/a" ping="{url}/ping">away</a><img name="querySelectorAll">
<form action="{url}/form"><input name="closest"><button id="send">send</button></form>
<svg><image href="{url}/svg"/><a href="javascript:alert(1)">y</a></svg>
<noscript><p title="</noscript><img src='{url}/noscript'>"></noscript>"""


def body_of(markup, content_type="text/html"):
    return sandboxed(Page("http://shop.test/", markup.encode(), content_type), {}).body.decode()


def test_the_markup_alone_has_no_address_and_no_script():
    shown = body_of(f"<html><body onload='x()'>{HOSTILE.format(url='http://other.test')}")
    assert shown.count("other.test") == 1  # A style's address is left to the policy.
    for word in ("<script", "onerror", "onload", "javascript:", "<iframe", "<form", "name="):
        assert word not in shown
    assert ">away</a>" in shown


def test_a_style_sheet_cannot_end_its_element():
    page = Page("http://shop.test/", b"<link rel=stylesheet href=a.css media='\"><i>'><p>x")
    shown = sandboxed(page, {"http://shop.test/a.css": "</style><link href=x>"}).body.decode()
    assert "</style><link" not in shown
    assert "<i>" not in shown


@pytest.mark.parametrize(
    ("text", "content_type"),
    [
        ('{"<i>key": ["<i>value", {"n": 1}], "odd": "\\ud800"}', "application/json"),
        ("<?xml version='1.0'?><feed a='&lt;i>'><entry>&lt;i>value</entry></feed>", "text/xml"),
    ],
)
def test_data_is_a_tree_of_text(text, content_type):
    tree = body_of(text, content_type).partition("<body>")[2]
    assert "&lt;i&gt;value" in tree
    assert "<i>value" not in tree
    assert tree.count("<details") == tree.count("</details>") > 0


def test_imports_are_written_out_once():
    page = Page("http://shop.test/p/", b"<style>@import '/a.css' print; p{}</style>")
    sheets = {"http://shop.test/a.css": "@import url(a.css); @import url(b.css); a{}"}
    [(css, _)] = css_of(page, sheets | {"http://shop.test/b.css": "b{}"})
    assert "".join(css.split()) == "@mediaprint{b{}a{}}p{}"


@pytest.mark.slow
def test_a_page_has_its_own_styles_and_makes_no_request(project, pages, broken, serve, tab):
    other = serve()
    head = '<link rel="stylesheet" href="/site.css"></head>'
    new = {
        path: page.replace("</head>", head).replace("</main>", f"</main>{HOSTILE}")
        for path, page in shop_pages(NEW).items()
        if path != "/"
    }
    new = {path: page.replace("{url}", other.url) for path, page in new.items()}
    new["/site.css"] = Reply("@import 'more.css'; h1 { background: url(/own.png) }", headers=CSS)
    new["/more.css"] = Reply("h1 { color: rgb(1, 2, 3) }", headers=CSS)
    site = broken(new=new)
    crawled, address = len(site.paths), pages(project)

    for path in (f"/cases/{CASE}", f"/cases/{CASE}/fix"):
        tab.goto(address + path)
        frame = tab.frame_locator("#new-frame")
        expect(frame.locator("h1")).to_have_css("color", "rgb(1, 2, 3)")
        frame.locator("#away").click()
        frame.locator("#send").click()
        expect(frame.locator("webmend-marks span", has_text="price")).to_be_visible()
    assert "ran" not in tab.title()
    tab.goto(f"{address}/cases/{CASE}/pages/0")  # Outside its frame it is as harmless.
    tab.wait_for_load_state("networkidle")
    assert other.paths == []
    assert [p for p in site.paths[crawled:] if p != "/robots.txt"] == ["/site.css", "/more.css"]


@pytest.mark.slow
def test_scraped_values_stay_text_on_every_page(project, pages, broken):
    def hostile(given):
        markup = "&lt;img src=x onerror=alert(1)&gt; [a](http://other.test)"
        return {path: page.replace("<h1>", f"<h1>={markup} ") for path, page in given.items()}

    broken(
        old=hostile(shop_pages()), new=hostile(shop_pages("<p class=price>&lt;img src=x&gt;</p>"))
    )
    http = httpx2.Client(base_url=pages(project), trust_env=False, timeout=120)
    for path in ("/sites/shop", "/sites/shop?which=held", f"/cases/{CASE}", "/cases", "/"):
        text = http.get(path).raise_for_status().text
        assert "<img src=x" not in text
        assert 'href="http://other' not in text
        assert "&lt;img src=x" in text or path in ("/", "/cases")
    assert "\"'=<img" in http.get("/sites/shop/held.csv").text
