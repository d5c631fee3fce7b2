import pytest

A = "ambiguous"


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<s>£55</s> £42.50", "42.50"),
        ("<strike>£55</strike><b>£42.50</b>", "42.50"),
        ("<span style='text-decoration: line-through'>£55.00</span> £42.50", "42.50"),
        ("<span class='line-through'>£55.00</span><span>£42.50</span>", "42.50"),
        ("<span class='price--old'>£55.00</span><span>£42.50</span>", "42.50"),
        ("<span class='regular'>£55.00</span><span class='sale'>£42.50</span>", "42.50"),
        ("<span hidden>£55.00</span>£42.50", "42.50"),
        ("<span style='display:none'>£55.00</span>£42.50", "42.50"),
        (
            "<span class='sr-only'>£42.50</span><span aria-hidden='true'>£42<i>50</i></span>",
            "42.50",
        ),
        ("<span class='sr-only'>42 pounds and 50 pence</span><span>£42.50</span>", "42.50"),
        ("<del>£55</del><span class='sr-only'>Original price: £55.</span><ins>£42</ins>", "42"),
        ("<i class='sr-only'>Regular price</i> £55 <i class='sr-only'>Sale price</i> £42", "42"),
        ("<span class='visually-hidden'>£42.50</span>", "42.50"),
        ("Now £42.50 (was £55.00)", "42.50"),
        ("£42.50 was £55.00", "42.50"),
        ("RRP: £55.00 Our price: £42.50 You save: £12.50 (23%)", "42.50"),
        ("Reduced from £55 to £42", "42"),
        ("UVP 55,00 € 42,50 €", "42.50"),
        ("42,50 € statt 55,00 €", "42.50"),
        ("42,50 € au lieu de 55,00 €", "42.50"),
        ("Antes 55,00 € Ahora 42,50 €", "42.50"),
        ("<b>-20%</b> <b>£42.50</b>", "42.50"),
        ("£42.50 <span>20% off</span>", "42.50"),
        ("£42.50 - 20% off", "42.50"),
        ("<b>£10 off</b> <b>£42.50</b>", "42.50"),
        ("<b>-£10.00</b> <b>£42.50</b>", "42.50"),
        ("Save £10 £42.50", "42.50"),
        ("£1.50 (60p/100g)", "1.50"),
        ("£4.49 £17.96 per kg", "4.49"),
        ("4,49 € (1 kg = 17,96 €)", "4.49"),
        ("$0.25/oz $4.00", "4.00"),
        ("€2.99 / 100 ml €14.95", "14.95"),
        ("$599.00 or 4 interest-free payments of $149.75", "599.00"),
        ("3 x 33,00 € ou 99,00 €", "99.00"),
        ("From $25/mo or $599", "599"),
        ("ab 25,00 € mtl. oder 599,00 €", "599.00"),
        ("£42.50 + £3.99 delivery", "42.50"),
        ("<span>£3.99 delivery</span><span>£42.50</span>", "42.50"),
        ("£42.50 Delivery £3.99", "42.50"),
        ("£42.50 <small>Free delivery over £50</small>", "42.50"),
        ("<small>Free delivery</small> £42.50", "42.50"),
        ("42,50 € inkl. 19% MwSt., zzgl. 4,95 € Versand", "42.50"),
        ("£3.00 or 2 for £5", "3.00"),
        ("Pack of 2 £42", "42"),
        ("1.6 litres - £42.50", "42.50"),
        ("<i>£42</i><i>20% off</i>", "42"),
        ("<i>£42</i><i>20</i>% off", "42"),
        ("<i>£42</i><i>12 left</i>", "42"),
        ("£12.00 (£0.50 each)", "12.00"),
        ("4,49 € (0,75 €/Stück)", "4.49"),
        ("$149.75 x 4 or $599", "599"),
        ("Add to basket £42", "42"),
        ("£42.50 each", "42.50"),
        ("£42.50 - 2 left", "42.50"),
    ],
)
def test_the_price_to_pay_is_told_from_other_amounts(value, markup, expected):
    assert value("price", markup) == expected


@pytest.mark.parametrize(
    ("markup", "locale", "expected"),
    [
        ("<sup>$</sup>42<sup>50</sup>", None, "42.50"),
        ("$1,249<sup>99</sup>", None, "1249.99"),
        ("$42<sup>.50</sup>", None, "42.50"),
        ("$42.<sup>50</sup>", None, "42.50"),
        ("<b>$</b>\n <b>42</b>\n <b class='cents'>50</b>", None, "42.50"),
        ("<b>42</b> <b>,</b> <b>50</b> <b>€</b>", None, "42.50"),
        ("<span>42</span><span>50</span> €", None, "42.50"),
        ("42<sup>€50</sup>", None, "42.50"),
        ("42<sup>50 €</sup>", None, "42.50"),
        ("42€<sup>50</sup>", None, "42.50"),
        ("42€50", None, "42.50"),
        ("£<!-- -->42<!-- -->.<!-- -->50", None, "42.50"),
        ("$42<sup>1</sup>", None, "42"),
        ("$42<sup>*</sup>", None, "42"),
        ("$42<sup><a href='#n'>12</a></sup>", None, "42"),
        ("$42.50<sup>12</sup>", None, "42.50"),
        ("$42²", None, "42"),
        ("CHF 1’249.50", "de-CH", "1249.50"),
        ("Fr. 49.–", "de-CH", "49"),
        ("1.249,- €", "de-DE", "1249"),
        ("1 249:-", "sv-SE", "1249"),
        ("1.249 €", "de-DE", "1249"),
        ("1,849 €", "de-DE", "1.849"),
        ("42.50 €", "de-DE", "42.50"),
        ("₹1,24,999.00", "en-IN", "124999.00"),
        ("¥12,800", "ja-JP", "12800"),
        ("12,800円", None, "12800"),
        ("R$ 1.249,90", "pt-BR", "1249.90"),
        ("1 249,00 zł", "pl-PL", "1249.00"),
        ("1.249 €", "en-GB", A),
        ("$1,249", "de-DE", A),
        ("R 1 249,00", "en-ZA", "1249.00"),
        ("KWD 1.250", "en-KW", "1.250"),
        ("$1,249", None, "1249"),
        ("$.99", None, "0.99"),
        ("99p", "en-GB", "0.99"),
        ("Price: 42", None, "42"),
        ("42.50", None, "42.50"),
        ("1.249.000 ₫", None, "1249000"),
    ],
)
def test_figures_are_read_from_their_markup_and_locale(value, markup, locale, expected):
    assert value("price", markup, locale) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "1,249",
        "€1.249",
        "£29 to £64",
        "£29-64",
        "29 – 64 €",
        "29,00 – 64,00 €",
        "From £29.00",
        "ab 29,00 €",
        "£55.00 £42.50",
        "35,00 € HT 42,00 € TTC",
        "£42.50 / €49.00",
        "<span>42</span> <span>50</span> €",
        "<span>1</span><span>249,00 €</span>",
        "£1,24,9",
        "42 dollars 50 cents",
        "Was £55, now £29 – £64",
        "Now £42.00 inc VAT, £35.00 ex VAT",
    ],
)
def test_a_guess_is_not_made(value, markup):
    assert value("price", markup) == A


@pytest.mark.parametrize(
    "markup",
    [
        "",
        "Call 0800 123 456",
        "POA",
        "Sold out",
        "20% off",
        "<del>£55.00</del>",
        "1.60 kg",
        "Was £55.00",
        "$25/month",
        "17,96 €/kg",
        "Delivery: £3.99",
    ],
)
def test_there_may_be_no_price(value, markup):
    assert value("price", markup) is None


@pytest.mark.parametrize(
    ("description", "markup", "expected"),
    [
        ("The price including VAT", "£35.00 ex. VAT / £42.00 inc. VAT", "42.00"),
        ("The price excluding VAT", "£35.00 ex. VAT / £42.00 inc. VAT", "35.00"),
        ("The price without tax", "Inc. VAT: £42.00, ex. VAT: £35.00", "35.00"),
        ("The price before the sale", "<del>£55</del> £42", "55"),
        ("The price now, not the was-price", "Was £55, now £42", "42"),
        ("The price after any discount, before delivery", "Was £55, now £42", "42"),
        ("The price per kg", "4,49 € (17,96 €/kg)", "17.96"),
        ("The monthly rent", "£900 pcm", "900"),
        ("The cost of delivery", "£42.50 + £3.99 delivery", "3.99"),
        ("The lowest price", "From £29", "29"),
    ],
)
def test_the_description_says_which_amount_is_meant(value, description, markup, expected):
    assert value("price", markup, description=description) == expected


def test_a_pages_own_styles_strike_and_hide(value):
    css = (
        "<style>.a{text-decoration:line-through} .b,.x{display:none} @media print{.c{display:none}}"
    )
    markup = "<i class=a>£55</i> <i class=b>£9</i> <i class=c>£42</i>"
    assert value("price", markup, head=css + "</style>") == "42"


def test_cents_need_a_scale(value):
    markup = """£189.00<script id=s>window.state = {"cents": 18900, "whole": 189};</script>"""
    at = {"in": "//script[@id='s']", "json": "cents"}
    assert value("price", markup, at=at) == A
    assert value("price", markup, at=at | {"scale": "0.01"}) == "189.00"
    assert value("price", markup, at=at | {"json": "whole"}) == "189"


def test_a_meta_element_is_read_in_machine_format(value):
    assert value("price", "<meta content='1.249'>", "de-DE", at="//div/meta") == "1.249"


def test_among_several_matches_the_selected_or_unstruck_one_counts(value):
    options = "<select><option>£34<option selected>£42</select>"
    assert value("price", options, at="//option") == "42"
    assert value("price", "<del><b>£55</b></del><b>£42</b>", at="//b") == "42"
    assert value("price", "<b>£42</b><b>£42.00</b>", at="//b") == "42"
    assert value("price", "<b>£42</b><b>£55</b>", at="//b", many=True) == ["42", "55"]


@pytest.mark.parametrize(
    ("markup", "locale", "expected"),
    [
        ("£42", None, "GBP"),
        ("42,50 €", "en-US", "EUR"),
        ("$42", "en-AU", "AUD"),
        ("$42", "es-MX", "MXN"),
        ("$42", "en-GB", A),
        ("$42", "en", A),
        ("$42 CAD", "en-US", "CAD"),
        ("US $42", "en-CA", "USD"),
        ("R$ 42", None, "BRL"),
        ("A$42", None, "AUD"),
        ("420 kr", None, A),
        ("420 kr", "sv-SE", "SEK"),
        ("420 kr.", "da-DK", "DKK"),
        ("¥420", None, A),
        ("¥420", "ja-JP", "JPY"),
        ("42 zł", None, "PLN"),
        ("42 $ US", "fr-CA", "USD"),
        ("EC$42", "en-US", A),
        ("42 XOF", None, "XOF"),
        ("usd", None, "USD"),
        ("£42 / €49", None, A),
        ("42.50", "en-GB", None),
        ("ALL SIZES £42", None, "GBP"),
    ],
)
def test_currency(value, markup, locale, expected):
    assert value("currency", markup, locale) == expected


def test_structured_data_settles_a_shared_sign(value):
    head = """<script type="application/ld+json">{"offers": {"priceCurrency": "NZD"}}</script>"""
    assert value("currency", "$42", "en-US", head=head) == "NZD"
