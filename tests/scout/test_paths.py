import json
import re

import pytest

from webmend.extract.select import select
from webmend.page import Page
from webmend.scout.paths.addresses import pattern_for
from webmend.scout.paths.data_links import link_selectors


@pytest.mark.parametrize(
    ("seen", "others", "paged", "unseen", "never"),
    [
        ("/p/1 /p/2", "/c/1", False, "/p/oak", "/p/1/reviews /p/1?x=1"),
        ("/a-1.html /b-2.html", "/about.html", False, "/c-3.html", "/terms.html"),
        ("/oak /ash", "/chairs /about", False, "/elm", "/"),
        ("/a/x /b/y /c/z", "/a/page-2.html", False, "/d/w", "/d/page-9.html"),
        ("/i?do=show&id=1 /i?do=show&id=2", "", False, "/i?do=show&id=9", "/i?do=buy&id=9"),
        ("/c/a /c/b /c/a?page=2", "/c/a?page=1", True, "/c/z?page=12", "/c/z?page=1 /c/a?sort=x"),
        ("/ /page/2/", "", True, "/page/31/", "/pages"),
    ],
)
def test_a_pattern_reaches_beyond_what_was_seen_and_no_further(seen, others, paged, unseen, never):
    pattern = pattern_for(seen.split(), others.split(), paged=paged)
    everything = f"{seen} {unseen} {others} {never}".split()
    assert [one for one in everything if re.search(pattern, one)] == [*seen.split(), unseen]


def feed(query, **data):
    body = json.dumps({"items": [{"id": 7}, {"id": 8}]} | data).encode()
    return Page(f"http://127.0.0.1/feed{query}", body, "application/json")


def links(selectors, page):
    found = (node.data for selector in selectors for node in select(selector, page))
    return [link for link in found if isinstance(link, str)]


@pytest.mark.parametrize(
    ("query", "first", "link", "last"),
    [
        ("?page=1", {"next": "/feed?page=2"}, "/feed?page=2", {"next": None}),
        ("?size=2&page=1", {"page": 1, "pages": 2}, "?size=2&page=2", {"page": 2, "pages": 2}),
        ("", {"page": 1, "has_more": True}, "?page=2", {"page": 2, "has_more": False}),
        ("?skip=0", {"skip": 0}, "?skip=2", {"skip": 2, "items": []}),
        ("", {"meta": {"nextCursor": "x9"}}, "?cursor=x9", {"meta": {"nextCursor": None}}),
    ],
)
def test_a_feed_leads_on_until_its_last_page(query, first, link, last):
    selectors = link_selectors(feed(query, **first), [])
    assert links(selectors, feed(query, **first)) == [link]
    assert links(selectors, feed(query, **last)) == []


def test_one_address_shows_how_the_others_are_built():
    selectors = link_selectors(feed(""), ["http://127.0.0.1/item/8.html"])
    assert links(selectors, feed("")) == ["/item/7.html", "/item/8.html"]
