from datetime import UTC, date, datetime
from decimal import Decimal

import pytest

from webmend.fieldtypes import field_type

A = "ambiguous"
STOCK = {
    "in_stock": "In stock|Only 3 left|12 available|In stock (5)|Auf Lager|Sofort lieferbar|En stock"
    "|Plus que 2 en stock|Disponible|Disponibile|Op voorraad|Em estoque|Dostępny|Finns i lager"
    "|InStock|http://schema.org/LimitedAvailability|in_stock|<s>Sold out</s> In stock"
    "|In stock, delivery from Monday|No minimum order. In stock|Auf Lager, versandfertig ab Lager"
    "|In stock - order soon|In stock, fast delivery|In stock and will ship today|Back in stock"
    "|In stock. Tell me when other sizes are back",
    "out_of_stock": "Out of stock|Not currently available|No longer available|Currently unavailable"
    "|This item isn't in stock|0 in stock|Nicht auf Lager|Derzeit nicht mehr lieferbar|Ausverkauft"
    "|Rupture de stock|Épuisé|Pas en stock|N’est plus disponible|Indisponible|No disponible|Agotado"
    "|Sin stock|Non disponibile|Esaurito|Niet op voorraad|Uitverkocht|Não disponível|Esgotado"
    "|Niedostępny|Ej i lager|Slut i lager|Ikke på lager|Není skladem|Нет в наличии|OutOfStock"
    "|Sold out - notify me when available|Out of stock, back in stock soon|In stock: 0"
    "|Auf Lager: Nein|Produit non-disponible|Not-in-stock|Hors stock"
    "|Availability: out of stock|Email me when back in stock. Sold out"
    "|Notify me when available|Tell me when it is back|Let me know when it's in stock"
    "|Benachrichtigen, wenn verfügbar|Avísame cuando esté disponible",
    "preorder": "Pre-order now|Available for pre-order|Vorbestellbar|Précommande|Preventa",
    "backorder": "On backorder|Available on back-order|https://schema.org/BackOrder",
    A: "Ask us|Available soon|Available from 3 May|Almost sold out"
    "|Bald verfügbar|Bientôt disponible|In stock online, sold out in Leeds|Not sold out"
    "|Back in stock next week|Was in stock"
    "|Not available for pre-order|Check if available|Available in store only|Ships in 3 weeks",
}


@pytest.mark.parametrize(
    ("markup", "state"),
    [(markup, state) for state, wordings in STOCK.items() for markup in wordings.split("|")],
)
def test_availability(value, markup, state):
    assert value("availability", markup) == state


@pytest.mark.parametrize(
    ("kind", "markup", "locale", "expected"),
    [
        ("integer", "(1.234 Bewertungen)", "de-DE", 1234),
        ("integer", "12 408 avis", "fr-FR", 12408),
        ("integer", "1,204 sold", None, 1204),
        ("integer", "1,204 Bewertungen", "de-DE", A),
        ("integer", "Serves 4", None, 4),
        ("integer", "-5 °C", None, -5),
        ("integer", "Model X-200", None, 200),
        ("integer", "500 ml", None, 500),
        ("integer", "<b>12</b><sup><a href='#n'>1</a></sup>", None, 12),
        ("integer", "<input value='4'>", None, 4),
        ("integer", "1.2K reviews", None, A),
        ("integer", "2M views", None, A),
        ("integer", "3 Mio. Aufrufe", "de-DE", A),
        ("integer", "500+ sold", None, A),
        ("integer", "More than 500", None, A),
        ("integer", "4-6", None, A),
        ("integer", "1 hour 30 minutes", None, A),
        ("integer", "4.5", None, A),
        ("integer", "1½", None, A),
        ("integer", "No reviews", None, None),
        ("decimal", "4.6 out of 5 stars", None, "4.6"),
        ("decimal", "Rated 4.6/5 (120 reviews)", None, "4.6"),
        ("decimal", "4,6 sur 5", "fr-FR", "4.6"),
        ("decimal", "8.1 / 10", None, "8.1"),
        ("decimal", "−0,5", None, "-0.5"),
        ("decimal", "1.250 kg", "en-GB", "1.250"),
        ("decimal", "1.250 kg", "de-DE", "1250"),
        ("decimal", "1.250 kg", None, A),
        ("decimal", "12 m<sup>2</sup>", None, "12"),
        ("decimal", "20 x 30 cm", None, A),
        ("decimal", "1/2 cup", None, A),
        ("decimal", "1.2.3", None, A),
    ],
)
def test_numbers(value, kind, markup, locale, expected):
    assert value(kind, markup, locale) == expected


def test_options_worded_alike_are_a_guess_but_other_matches_follow_the_first(value):
    assert value("integer", "<b>2 people</b><b>4 people</b>", at="//b") == A
    assert value("integer", "<b>Serves 2</b><b>40 minutes</b>", at="//b") == 2


@pytest.mark.parametrize(
    ("markup", "locale", "expected"),
    [
        ("03/04/2026", "en-US", "2026-03-04"),
        ("03/04/2026", "en", A),
        ("03.04.2026", "de-DE", "2026-04-03"),
        ("03-04-26", "nl-NL", "2026-04-03"),
        ("13/04/2026", None, "2026-04-13"),
        ("04/04/2026", None, "2026-04-04"),
        ("2026/04/03", "en-GB", "2026-04-03"),
        ("2026-04-03", "de-DE", "2026-04-03"),
        ("Listed: 2026-04-03", "fr-FR", "2026-04-03"),
        ("2026年4月3日", "ja-JP", "2026-04-03"),
        ("31/02/2026", "en-GB", None),
        ("3 April 2026", None, "2026-04-03"),
        ("Published on April 3rd, 2026", "en-US", "2026-04-03"),
        ("3. März 2026", "de-DE", "2026-03-03"),
        ("le 3 avril 2026", "fr-FR", "2026-04-03"),
        ("3 de abril de 2026", None, "2026-04-03"),
        ("03.04.2026, 14:30 Uhr", "de-DE", "2026-04-03T14:30:00"),
        ("April 3, 2026 2:30 pm", None, "2026-04-03T14:30:00"),
        ("Fri, 03 Apr 2026 23:30:00 -0500", None, "2026-04-03T23:30:00-05:00"),
        ("2026-04-03T10:00:00Z", None, "2026-04-03T10:00:00+00:00"),
        ("<time datetime='2026-04-03'>Yesterday</time>", None, "2026-04-03"),
        ("3 April", "en-GB", A),
        ("April 2026", "en-GB", A),
        ("14:30", "en-GB", A),
        ("Yesterday", "en-GB", A),
        ("vor 3 Tagen", "de-DE", A),
        ("01/02/2026 - 05/02/2026", "en-GB", A),
        ("3-5 April 2026", "en-GB", A),
        ("03 04 2026", None, A),
        ("3 Apr 2026 14:30 CST", None, A),
        ("Before 3 April 2026", None, None),
        ("Coming soon", None, None),
        ("4417", None, None),
    ],
)
def test_dates(value, markup, locale, expected):
    assert value("datetime", markup, locale) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("2 days ago", "2026-04-01"),
        ("Yesterday", "2026-04-02"),
        ("Posted 3 hours ago", "2026-04-03T09:00:00+00:00"),
        ("2 months ago", A),
        ("3 April", A),
        ("14:30", A),
    ],
)
def test_relative_dates_count_from_the_fetch(value, markup, expected):
    fetched_at = datetime(2026, 4, 3, 12, tzinfo=UTC)
    assert value("datetime", markup, "en-GB", fetched_at=fetched_at) == expected


@pytest.mark.parametrize(
    ("markup", "at", "expected"),
    [
        ("<a href=' ../a b.pdf '>x</a>", "//div/a", "https://shop.example/a%20b.pdf"),
        ("<a href='//cdn.example/a'>x</a>", "//div/a/@href", "https://cdn.example/a"),
        ("<a href='?page=2&amp;q=1'>x</a>", "//div", "https://shop.example/p/kettle?page=2&q=1"),
        ("<img src='/blank.gif' data-src='/a.jpg'>", "//img/@src", "https://shop.example/a.jpg"),
        ("<img src='data:,' data-lazy-src='/a.jpg'>", "//img/@src", "https://shop.example/a.jpg"),
        ("<img src='data:,' srcset='/a.jpg, /b.jpg 2x'>", "//img", "https://shop.example/b.jpg"),
        ("<img srcset='/b.jpg 900w,/a.jpg 90w'>", "//img/@srcset", "https://shop.example/b.jpg"),
        ("<img src='/blank-card.jpg'>", "//img/@src", "https://shop.example/blank-card.jpg"),
        ("<p style='background:url(\"/a.jpg\")'></p>", "//p", "https://shop.example/a.jpg"),
        ("<img src='data:image/gif;base64,R0lG'>", "//img", None),
        ("<img src='/img/placeholder.png'>", "//img", None),
        ("<a href='#'>More</a>", "//div/a/@href", None),
        ("<a href=''>More</a>", "//div/a", None),
        ("<a href=' JavaScript:more()'>More</a>", "//div/a", None),
        ("<a href='mailto:a@shop.example'>Mail</a>", "//div/a", None),
        ("<a href='http://[oops'>More</a>", "//div/a", None),
        ("<button>More</button>", "//button", None),
    ],
)
def test_urls(value, markup, at, expected):
    assert value("url", markup, at=at) == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("One<br>two", "One two"),
        ("<ul><li>One<li>two</ul>", "One two"),
        ("<table><tr><td>One<td>two</table>", "One two"),
        ("Ket&shy;t<i>le</i><!-- note -->s", "Kettles"),
        ("Kettle <span hidden>draft</span><template>x</template><noscript>y</noscript>", "Kettle"),
        ("<svg><title>icon</title></svg> Kettle", "Kettle"),
        ("<i aria-hidden='true'>Kettle</i><i class='sr-only'>Kettle</i>", "Kettle"),
        ("<i class='sr-only'>Kettle</i>", "Kettle"),
        ("Kettle <i class='hidden md:inline'>1.6 l</i>", "Kettle 1.6 l"),
        (" &nbsp; ", None),
    ],
)
def test_text(value, markup, expected):
    assert value("text", markup) == expected


def test_same_compares_by_type():
    assert field_type("price").same("42.5", Decimal("42.50"))
    assert field_type("datetime").same(["2026-04-03"], [date(2026, 4, 3)])
    assert field_type("datetime").same("2026-04-03T12:00:00+02:00", "2026-04-03T10:00:00+00:00")
    assert not field_type("text").same("42.5", "42.50")
    assert not field_type("integer").same(["1"], ["1", "1"])
    assert not field_type("text").same(None, "None")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [("PT1H15M", 75), ("PT45M", 45), ("Prep: 1 hr 5 mins", 65), ("2 hours", 120), ("1-2 hours", A)],
)
def test_a_duration_is_counted_in_minutes_if_the_field_says_so(value, markup, expected):
    assert value("integer", markup, description="Preparation time in minutes") == expected


def test_a_machine_duration_without_a_unit_in_the_field_is_a_guess(value):
    assert value("integer", "PT2H") == A
