"""The compact view of a page."""

import json

from tests.support.stools import extractor, known_good, redesigned
from webmend.page import Page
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
