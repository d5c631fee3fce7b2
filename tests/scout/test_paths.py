import json
import re

import pytest

from webmend.page import Page
from webmend.scout.paths.addresses import pattern_for
from webmend.scout.paths.data_links import links_by, ways_in_data


@pytest.mark.parametrize(
    ("seen", "others", "paged", "unseen", "never"),
    [
        ("/p/1 /p/2", "/c/1", False, "/p/31", "/p/new /p/1/reviews /p/1?x=1"),
        ("/t/issue1 /t/issue2", "", False, "/t/issue31", "/t/msg1"),
        ("/ /index2.html /index3.html", "/oak.html", True, "/index9.html", "/elm-9.html"),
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


def test_one_address_shows_how_the_others_are_built():
    body = json.dumps({"items": [{"id": 7}, {"id": 8}]}).encode()
    feed = Page("http://127.0.0.1/feed", body, "application/json")
    [way] = ways_in_data(feed, ["http://127.0.0.1/item/8.html"])
    assert [link.url[16:] for link in links_by(way, feed)] == ["/item/7.html", "/item/8.html"]
