import pytest

from webmend.extract import Extractor, extractor, xpaths
from webmend.extract.select import select
from webmend.page import Page
from webmend.page.limits import Unreadable
from webmend.page.text import text_of
from webmend.project.schema import Schema
from webmend.project.selectors import Selector, Selectors

PAGE = Page("http://127.0.0.1/", b"<h2>Specs</h2><div><p>Ref. <b>A-12</b></p><p>Oak</p></div>")


@pytest.mark.parametrize(
    ("xpath", "expected"),
    [
        ("//h2[.='Specs']/following::p[2]", ["Oak"]),
        ("//p[.//b][count(//p) = 2]", ["Ref. A-12"]),
        ("//p[re:test(., '^oak', 'i')]", ["Oak"]),
        ("//p[re:test(@lost, 'a')]", []),
        (r"re:match(//p, '(\w)-(\d+)')[3]", ["12"]),
        (r"re:match(//b, '\d', 'g')", ["1", "2"]),
        (r"re:replace(//b, '\d', 'g', 'x')", ["A-xx"]),
    ],
)
def test_what_is_timed_still_selects(xpath, expected):
    assert [text_of(node) for node in select(Selector(xpath=xpath), PAGE)] == expected


def test_a_wrong_regex_in_an_xpath_is_a_problem_of_the_page():
    with pytest.raises(Unreadable, match="missing"):
        select(Selector(xpath="//p[re:test(., '(')]"), PAGE)


def test_on_a_large_page_any_xpath_is_timed(monkeypatch):
    monkeypatch.setattr(xpaths, "XPATH_SECONDS", 0)
    page = Page(PAGE.url, b"<div><u>wood</u></div>" * 25_000)
    with pytest.raises(Unreadable, match="ran for more"):
        select(Selector(xpath="//div//u"), page)


def test_the_rows_of_a_page_share_one_limit(monkeypatch):
    monkeypatch.setattr(extractor, "ROWS_SECONDS", 0)
    selectors = Selectors(layouts=[{"rows": "//p", "fields": {"name": "."}}])
    result = Extractor(Schema(fields={"name": {"type": "text"}}), selectors)(PAGE)
    assert "the rows took more" in result.problems[0].reason
