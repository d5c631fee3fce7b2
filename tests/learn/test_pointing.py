import json

import pytest

from webmend.errors import UsageError
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.values import plain
from webmend.learn.pointing import Click, PointingTask, selectors_for
from webmend.learn.targets import Target
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.numbering import elements_of, number_of, values_of
from webmend.project.schema import Schema
from webmend.project.selectors import Selector

SCHEMA = Schema.model_validate(
    {
        "fields": {
            "title": {"type": "text"},
            "price": {"type": "price", "required": False},
            "tags": {"type": "text", "many": True, "required": False},
            "link": {"type": "url", "required": False},
        }
    }
)
TITLES = ["Salt and iron", "The long harbour", "Night ferry", "A winter garden"]


def page_of(markup, path="/"):
    return Page(f"http://books.test{path}", f"<html><body><main>{markup}</main>".encode())


def click(page, xpath, text=""):
    return Click(page, elements_of(page).index(page.root.xpath(xpath)[0]), text)


def pointed(name, clicks, pages=(), rows=None, known=()):
    pages = [*dict.fromkeys([*(one.page for one in clicks), *pages])]
    task = PointingTask(Target.of(name, SCHEMA, "en-GB"), SCHEMA, rows, pages, known)
    return selectors_for(task, clicks)[0]


def value(name, selector, page, row=None):
    found = read(select(selector, page, row), SCHEMA.fields[name], page, "en-GB", selector.scale)
    return plain(found.value)


def test_of_two_places_with_one_value_the_clicked_one_is_read():
    template = '<h1>x</h1><p class="price">£{}</p><div><span class="member">£{}</span></div>'
    one, other = page_of(template.format(9, 9)), page_of(template.format(20, 18), "/2")
    assert value("price", pointed("price", [click(one, "//span")], [other]), other) == "18"


@pytest.mark.parametrize(("second", "price"), [("//b[1]", "5"), ("//b[2]", "7")])
def test_a_second_click_decides_between_selectors(second, price):
    one = page_of('<p><b class="big net">£9</b></p>')
    two, three = (
        page_of(f'<p><b class="big">£{a}</b> or <b class="net">£{b}</b></p>', f"/{a}")
        for a, b in ((3, 4), (5, 7))
    )
    selector = pointed("price", [click(one, "//b"), click(two, second)], [three])
    assert value("price", selector, three) == price


def test_a_selection_or_the_recorded_value_takes_a_part_of_a_text():
    one, other = (page_of(f"<p>Book of the week: {t} (new)</p>", f"/{t[0]}") for t in TITLES[:2])
    by_selection = pointed("title", [click(one, "//p", TITLES[0])], [other])
    by_record = pointed("title", [click(one, "//p")], known=[Example(one, [{"title": TITLES[0]}])])
    assert value("title", by_selection, other) == value("title", by_record, other) == TITLES[1]


def test_one_item_stands_for_its_list():
    page = page_of('<ul class="tags"><li>sea</li><li>war</li><li>boats</li></ul><ul><li>Home</ul>')
    assert value("tags", pointed("tags", [click(page, "//li[2]")]), page) == ["sea", "war", "boats"]


def test_a_click_inside_a_link_gives_its_address():
    page = page_of('<a class="buy" href="/b/1"><span>Buy it</span></a>')
    assert value("link", pointed("link", [click(page, "//span")]), page) == "http://books.test/b/1"


def test_a_part_that_holds_no_such_value_is_refused_with_the_reason():
    with pytest.raises(UsageError, match="That is no price"):
        pointed("price", [click(page_of("<p>Ask us for it</p>"), "//p")])


def test_rows_are_the_cards_and_not_their_parts_or_their_groups():
    cards = [f"<div><h3>{t}</h3><div>£5</div><div>A novel</div></div>" for t in TITLES * 2]
    page = page_of("".join(f"<section>{''.join(cards[n : n + 4])}</section>" for n in (0, 4)))
    known = [Example(page_of("", "/old"), [{"title": "Another book", "price": "8.00"}])]
    rows = select(pointed(ROWS, [click(page, "//h3")], known=known), page)
    assert [row.element for row in rows] == page.root.xpath("//section/div")


def test_a_heading_above_rows_is_read_for_each_of_them():
    page = page_of("".join(f"<h2>{t}</h2><ul><li>£1 new</li><li>£2 used</li></ul>" for t in TITLES))
    rows = Selector(xpath="//li")
    selector = pointed("title", [click(page, "//h2[2]")], rows=rows)
    assert [value("title", selector, page, row) for row in select(rows, page)][::2] == TITLES


def test_a_link_stands_for_those_of_its_column():
    row = '<tr><td><a href="/b/{0}">{1}</a></td><td><a href="/by/{0}">Author</a></td></tr>'
    page = page_of(f"<table>{''.join(row.format(*one) for one in enumerate(TITLES))}</table>")
    links = select(pointed("follow:books", [click(page, "//tr[2]//a")]), page)
    assert [link.text for link in links] == ["/b/0", "/b/1", "/b/2", "/b/3"]


def test_a_small_number_in_json_is_marked_under_its_own_key():
    body = json.dumps([{"id": 1, "stock": 1}, {"id": 2, "stock": 1}])
    page = Page("http://books.test/", body.encode(), "application/json")
    row = select(Selector(json="[*]"), page)[1]
    [node] = select(Selector(json="stock"), page, row)
    assert values_of(page)[number_of(page, node, row, "stock")][0] == (1, "stock")
