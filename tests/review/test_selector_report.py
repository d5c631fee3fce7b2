import pytest

from tests.support.outfitter import HOST, NOW, reader_of
from webmend.page import Page
from webmend.review.selector_report import _source

BODY = b'<p>Article A-1</p><b>A-1</b><script type="application/json">{"sku": "A-1"}</script>'


@pytest.mark.parametrize(
    ("selector", "shown"),
    [
        ("//b", "`<b>A-1</b>`"),
        ({"in": "//script", "json": "sku"}, "`JSON: A-1`"),
        ({"regex": r"Article (A-\d)"}, "`A-1`"),
    ],
)
def test_a_values_source_is_shown_as_what_it_is(selector, shown):
    reader = reader_of({"fields": {"sku": selector}}, {"sku": {"type": "text"}})
    assert _source(reader(Page(HOST, BODY, "text/html", NOW)), "sku") == shown
