"""True values that only look like the site's frame or like a fee."""

import pytest

from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.page import Page
from webmend.project.schema import Field
from webmend.project.selectors import Selector

STEPS = "<a href='/'>Home</a> › <a id='it' href='/c/kitchen'>Kitchen</a>"
MENU = "<a href='/'>Home</a> <a id='menu' href='/news'>News</a>"
STORY = "<p>The council met on Tuesday and agreed to mend the bridge before the winter.</p>" * 4
IT = "<b id='it'>£24.00</b>"


def doubts_about(body, kind="text", at="it", rows=None):
    page = Page("https://shop.example/p/1", f"<meta charset=utf-8><body>{body}".encode())
    field, row = Field(type=kind), select(Selector(xpath=rows), page)[0] if rows else None
    value = read(select(Selector(xpath=f"//*[@id='{at}']"), page), field, page)
    assert value.value
    return [reason for _, reason in doubts(value, field, page, row=row)]


@pytest.mark.parametrize(
    "trail",
    [
        f"<nav aria-label='Breadcrumb'>{STEPS}</nav>",
        f"<header><nav><div class='breadcrumbs'>{STEPS}</div></nav></header>",
        f"<nav class='pfad'>{STEPS} › Kettle</nav>",
    ],
)
def test_a_category_may_come_from_breadcrumbs(trail):
    assert not doubts_about(f"{trail}<div><h1>Kettle</h1></div>")


def test_a_menu_is_no_trail():
    assert doubts_about(f"<nav>{STEPS} <a href='/c/garden'>Garden</a></nav><h1>Kettle</h1>")


def test_a_price_may_not_come_from_breadcrumbs():
    trail = f"<nav class='breadcrumb'><a href='/'>Home</a><a href='/cheap'>{IT}</a></nav>"
    assert "is in the page's navigation" in doubts_about(f"{trail}<h1>Kettle</h1>", "price")


@pytest.mark.parametrize("tag", ["main", "article", "div"])
def test_an_article_in_an_unclosed_menu_is_content_and_the_menu_is_not(tag):
    body = f"<h1>Bridge</h1><nav><div>{MENU}<{tag} id='it'>{STORY}</{tag}>"
    assert not doubts_about(body)
    assert doubts_about(body, at="menu") == ["is in the page's navigation"]


def test_a_wordy_footer_or_menu_is_still_the_frame():
    assert doubts_about(f"<h1>Bridge</h1><footer><div id='it'>{STORY}</div></footer>")
    assert doubts_about(f"<nav><div id='it'>{STORY}</div></nav><h1>Bridge</h1>{STORY * 2}")


@pytest.mark.parametrize("name", ["Willow Basket", "Golf Cart", "Game Over", "The Way We Were"])
def test_a_name_does_not_label_the_price(name):
    assert not doubts_about(f"<div><h1>{name}</h1>{IT}</div>", "price")
    assert not doubts_about(f"<h1>{name}</h1><p id='it'>{name}: £24.00</p>", "price")
    assert not doubts_about(f"<ul><li><h3>{name}</h3>{IT}</li></ul>", "price", rows="//li")


@pytest.mark.parametrize(
    "row",
    [
        f"<table><tr class='r'><td>A12</td><td>Willow Basket</td><td>{IT}</td></tr></table>",
        f"<div class='r'><span>Willow Basket</span> {IT}</div>",
    ],
)
def test_a_row_may_name_its_product_without_a_heading(row):
    assert not doubts_about(row, "price", rows="//*[@class='r']")


def test_a_fee_beside_such_a_name_is_still_a_fee():
    fee = ["is a fee or a threshold"]
    assert doubts_about(f"<div><h1>Willow Basket</h1><p>Basket: {IT}</p></div>", "price") == fee
    row = f"<ul><li><span>Willow Basket</span> <i>Delivery {IT}</i></li></ul>"
    assert doubts_about(row, "price", rows="//li") == fee


def test_a_heading_in_a_link_to_another_page_is_that_pages_title():
    teaser = "<h1>Bridge to be mended</h1><a href='{}'><h2 id='it'>The winter ahead</h2></a>"
    assert doubts_about(teaser.format("/p/2")) == ["is the title of another page"]
    assert not doubts_about(teaser.format("#winter"))
