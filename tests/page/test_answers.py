"""Each question about a page has one answer, whoever asks it."""

import pytest

from webmend.crawl.pagecheck.content import is_price
from webmend.learn.data import data_of
from webmend.page import Page
from webmend.page.controls import consent_clicks
from webmend.page.embedded import documents_of
from webmend.page.headline import headline_text
from webmend.page.money import has_money, is_money
from webmend.page.outline import outline_of
from webmend.page.regions import region_of
from webmend.page.visibility import is_hidden
from webmend.page.words import name_words

AMOUNTS = ["£12.50", "1200円", "₩12000", "₺250", "1990 Ft", "₪90", "49 zł", "CHF 20"]


def page(body, head=""):
    markup = f"<html><head>{head}</head><body>{body}</body></html>"
    return Page("https://site.example/a", markup.encode(), "text/html; charset=utf-8")


@pytest.mark.parametrize("amount", AMOUNTS)
def test_money_is_money_to_every_reader(amount):
    assert has_money(f"Now only {amount} each") and is_money(amount) and is_price(amount)


@pytest.mark.parametrize("text", ["12 items", "Room 101", "$", "4.50", "3 Fts"])
def test_a_figure_without_a_currency_is_not_money(text):
    assert not has_money(text) and not is_money(text)


@pytest.mark.parametrize(
    "attributes",
    ["hidden", "style='DISPLAY : none'", "style='visibility:hidden'", "class=d-none", "class=away"],
)
def test_what_is_hidden_is_hidden_from_the_checks_and_the_learner(attributes):
    shown = page(f"<p>Seen</p><p {attributes}>Unseen</p>", "<style>.away{display:none}</style>")
    seen, unseen = shown.root.iter("p")
    assert (is_hidden(seen), is_hidden(unseen)) == (False, True)
    assert (region_of(seen, True), region_of(unseen, True)) == ("content", "boilerplate")
    assert outline_of(shown).markup[unseen].landmarks == {"hidden"}


@pytest.mark.parametrize(
    "holder",
    [
        """<script>window["__STATE__"] = {"ware": {"cost": 42}};</script>""",
        """<script>var state = JSON.parse("{\\"ware\\": {\\"cost\\": 42}}");</script>""",
        """<script id="state" type="application/json">{"ware": {"cost": 42}}</script>""",
        """<div data-state='{"ware": {"cost": 42}}'></div>""",
    ],
)
def test_the_scout_and_the_proposer_find_the_same_embedded_json(holder):
    [document] = documents_of(shown := page(holder))
    assert document.data == {"ware": {"cost": 42}}
    assert [(one.holder, one.path) for one in data_of(shown)] == [(document.holder, "ware.cost")]


@pytest.mark.parametrize(
    "body",
    [
        "<h1>Alder Kettle</h1><h2>Reviews</h2>",
        "<h1><a href='/'>Fernwick</a></h1><h1>Alder Kettle</h1>",
        "<h1><a href='/'>Fernwick</a></h1><h2>Menu</h2><h2>Alder Kettle</h2>",
        "<h1>Your basket</h1><h1>Alder Kettle</h1>",
    ],
)
def test_the_headline_is_not_the_logo(body):
    assert headline_text(page(body, "<title>Alder Kettle | Fernwick</title>")) == "Alder Kettle"


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("listPrice", "list price"),
        ("SKUCode_2", "sku code"),
        ("product__price--was", "product price was"),
        ("höheWert", "höhe wert"),
    ],
)
def test_a_name_is_split_into_its_words(name, words):
    assert name_words(name) == tuple(words.split())


def test_the_button_that_accepts_is_clicked_in_any_language():
    wall = page("<button>Odrzuć</button><button id='ja'>Akceptuję</button><button>Buy</button>")
    assert consent_clicks([wall], is_a_wall=False) == [["//button[@id='ja']"]]
