"""Rarer shapes of the same hurdles, in a real browser."""

import html
import shutil

import pytest

from tests.support.hurdles import LOADING, PRODUCTS, as_json, behind, page, plain, shows
from tests.support.web import Reply
from webmend.review.changes import approve
from webmend.review.rollouts import promote

pytestmark = pytest.mark.slow
ASKS = "<h1>Cookies</h1><p>Folosim cookie-uri.</p>"


@pytest.fixture(autouse=True)
def browser(course):
    course.use_browser()


def repaired(course):
    case = course.repair()
    strategy = course.offered(case)
    approve(course.project, case.id)
    promote(course.project.family(f"shop/{case.family}"))
    assert course.crawl()
    assert course.records == PRODUCTS
    return strategy


def test_a_form_whose_cookie_spares_a_site_the_browser(course):
    def walled(item, request):
        if "kakor=ja" in request.headers.get("Cookie", ""):
            return plain(item, request)
        button = f"<button name='next' value='{request.path}'>Godkänn</button>"
        return page(f"<h1>Vi använder kakor</h1><form method='post' action='/ja'>{button}</form>")

    def agree(request):
        back = request.body.decode().removeprefix("next=").replace("%2F", "/")
        return Reply("", 303, {"Set-Cookie": "kakor=ja; Path=/", "Location": back})

    course.use_engines("[http]")
    course.break_with(walled)
    course.site.pages["/ja"] = agree
    strategy = repaired(course)
    assert (strategy.cookies, strategy.engines) == ({"kakor": "ja"}, ["http"])


def test_a_button_in_a_frame(course):
    framed = html.escape("<button onclick='parent.go()'>Tout accepter</button>")
    course.break_with(
        behind(f"<div id='cmp' role='dialog'><iframe srcdoc='{framed}'></iframe></div>")
    )
    assert "Tout accepter" in repaired(course).click[0]


def test_a_click_and_then_a_wait(course):
    def hurdle(item, _):
        script = f"""function go() {{
            document.body.innerHTML = "{LOADING}"; setTimeout(() => {{{shows(item)}}}, 4000) }}"""
        return page(f"{ASKS}<button onclick='go()'>Accept</button>", script)

    course.break_with(hurdle)
    strategy = repaired(course)
    assert strategy.click
    assert strategy.wait_for


def test_a_listing_whose_pages_moved_to_an_api(course):
    def listing(number):
        cards = "".join(f"<a class='card' href='/p/{n}'>Item {n}</a>" for n in numbers[number])
        more = "<a class='next' href='/?page=2'>Next</a>" if number == 1 else ""
        return page(f"<main><h1>All products</h1><p>Things for the house.</p>{cards}{more}</main>")

    def answer(number):
        items = [{"title": f"Item {n}", "url": f"/p/{n}"} for n in numbers[number]]
        return as_json({"items": items, "next": "/?page=2" if number == 1 else None})

    numbers = {1: range(3), 2: range(3, 6)}
    links = """{products: "//a[@class='card']/@href", next: "//a[@class='next']/@href"}"""
    course.commit({"selectors/shop/listing/v1.yaml": f"layouts: [follow: {links}]"})
    for folder in (course.project.state, course.project.family("shop/listing").fixture_folder):
        shutil.rmtree(folder)  # they know the listing as one page
    course.site.pages |= {"/": listing(1), "/?page=2": listing(2)}
    assert course.crawl()

    script = "fetch('/api/list?page=' + (new URLSearchParams(location.search).get('page') || 1))"
    course.site.pages |= dict.fromkeys(["/", "/?page=2"], page(LOADING, script))
    course.site.pages |= {f"/api/list?page={n}": answer(n or 1) for n in ("", 1, 2)}
    assert not course.crawl()
    assert repaired(course).api.url == "/api/list?page={1}"
