"""The compact view of a page."""

import json

from tests.support.stools import extractor, known_good, redesigned
from webmend.page import Page
from webmend.project.selectors import Selector
from webmend.repair.proposers.model.summary import summary
from webmend.repair.proposers.model.view import Interest, view


def compact(page, limit=20_000):
    return view(page, Interest.of(extractor(), known_good()), limit).text


def test_labels_and_anchors_stay_and_what_only_a_browser_needs_goes():
    extras = """<script>track()</script><style>p {color: red}</style><svg><text>logo</text></svg>
    <!-- a remark --><p style="margin: 0" onclick="go()" data-testid="note">Hello</p>"""
    text = compact(*redesigned([0], after=extras))
    assert "Delivery: <span class=extra>£4.95</span>" in text
    assert "<p data-testid=note>Hello</p>" in text
    assert not any(word in text for word in ("track", "color", "logo", "remark"))


def test_a_large_page_keeps_the_record_and_one_of_each_kind_of_element():
    menu = "".join(f'<li><a href="/c/{n}">Shelf {n}</a></li>' for n in range(2000))
    late = '<dl class="facts"><dt>Height</dt><dd>45 cm</dd></dl>'
    text = compact(*redesigned([0], after=f"<ul>{menu}</ul>{late}"), limit=2000)
    assert len(text) <= 2000
    assert all(part in text for part in ("Oak stool", "£20.50", "45 cm", "Shelf 0"))


def test_an_image_inside_a_picture_is_shown():
    picture = '<picture><source srcset="/a.webp"><img class="hero" data-src="/a.jpg"></picture>'
    assert 'data-src="/a.jpg"' in compact(*redesigned([0], after=picture))


def test_embedded_data_and_json_responses_keep_their_keys():
    data = json.dumps({"offers": [{"amount": n, "story": "long " * 99} for n in range(99)]})
    response = Page("http://shop.test/api", data.encode(), "application/json")
    [page] = redesigned([0], after=f'<script id="state" type="application/json">{data}</script>')
    for text in (compact(response), compact(page)):
        assert '{"offers":[{"amount":0,' in text
        assert "97 more" in text


def test_an_address_keeps_its_end():
    link = f'<a href="/catalogue/{"very-long-shelf/" * 9}?page=2">Next</a>'
    assert '?page=2">Next' in compact(*redesigned([0], after=link))


def test_attributes_and_classes_that_selectors_test_are_kept():
    [page] = redesigned([0], after='<b class="a b c sum" data-part="total" lang="en">£9</b>')
    tested = [Selector(xpath="//b[@data-part='total']"), Selector(css="b.sum")]
    interest = Interest.of(extractor(), known_good()).showing(tested, [])
    assert '<b class="a b sum" data-part=total>' in view(page, interest, 20_000).text


def test_a_row_keeps_its_empty_cells_and_the_summary_names_the_columns():
    rows = "".join(f"<tr><td></td><td>A-{n}</td></tr>" for n in range(40))
    [page] = redesigned([0], after=f"<table><tr><th>Note</th><th>Docket</th></tr>{rows}</table>")
    assert "<tr><td></td><td>A-0</td></tr>" in compact(page)
    assert '   column "Docket": ["A-0", "A-1", "A-2"]' in summary(page, ())


def test_the_summary_tells_what_is_gone_from_what_is_left_out():
    body = b'<html><head><meta property="og:title" content="Stool"></head><p>Hi</p></html>'
    assert summary(Page("http://shop.test/", body, "text/html"), ()) == [
        "Meta tags: the page has 1, and the view shows 0. Left out: og:title",
        "JSON-LD scripts: the page has none.",
    ]


def test_json_shows_every_kind_and_position_but_not_every_id():
    facts = [{"kind": kind, "value": 1} for kind in ("phone", "fax", "email")]
    data = {"stores": {f"s{n}": {"at": [1.5, 2.5, 3.5], "facts": facts} for n in range(50)}}
    page = Page("http://shop.test/api", json.dumps(data).encode(), "application/json")
    assert all(part in compact(page) for part in ("email", "3.5", "48 more"))
    assert summary(page, ())[0] == "values(stores) has 50 items, with these paths:"
