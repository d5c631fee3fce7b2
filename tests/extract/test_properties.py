"""Seeded properties of the readers. Babel writes what they must read back."""

import random
from datetime import date, timedelta
from decimal import Decimal

import pytest
from babel.dates import format_date
from babel.numbers import format_currency, format_decimal

from webmend.fieldtypes import built_in_types

CURRENCIES = {
    **{"en-US": "USD", "en-GB": "GBP", "en-IN": "INR", "de-DE": "EUR", "de-CH": "CHF"},
    **{"fr-FR": "EUR", "es-ES": "EUR", "it-IT": "EUR", "nl-NL": "EUR", "pt-BR": "BRL"},
    **{"pl-PL": "PLN", "sv-SE": "SEK", "da-DK": "DKK", "cs-CZ": "CZK", "ru-RU": "RUB"},
}
DECOYS = ["<del>{}</del>", "<i hidden>{}</i>", "<i>Was {}</i>", "<i>({}/kg)</i>", "<i>{}/month</i>"]
SCRAPS = [
    *("1", "42", "249", "0", "9" * 50, "٣", "²", ".", ",", " ", "-", "/", ":", "%", "€", "$", "kr"),
    *("<sup>", "</sup>", "<b>", "</b>", "<del>", "<br>", "<a href='//['>", "<img srcset=', 1..w'>"),
    *("was", "not", "in stock", "May", "ago", "2026-13-45", "T", "+99:00", "e9", "\0", "\u202f"),
]


def amount(rng):
    return Decimal(rng.randrange(1, 10 ** rng.randint(2, 9))).scaleb(-2)


@pytest.mark.parametrize("locale", CURRENCIES)
def test_a_price_is_found_among_decoys(value, locale):
    rng, currency = random.Random(locale), CURRENCIES[locale]

    def written(number):
        return format_currency(number, currency, locale=locale.replace("-", "_"))

    for _ in range(40):
        price = amount(rng)
        parts = [decoy.format(written(amount(rng))) for decoy in rng.sample(DECOYS, 2)]
        parts.insert(rng.randint(0, 2), f"<b>{written(price)}</b>")
        markup = rng.choice(["", " ", "\n"]).join(parts)
        assert value("price", markup, locale) == str(price), markup
        assert value("currency", written(price), locale) == currency


@pytest.mark.parametrize("locale", CURRENCIES)
def test_a_number_is_read_back_and_without_its_locale_is_right_or_unread(value, locale):
    rng = random.Random(locale)
    for _ in range(40):
        number = Decimal(rng.randrange(10 ** rng.randint(1, 9))).scaleb(-rng.randint(0, 3))
        text = format_decimal(number, locale=locale.replace("-", "_"))
        assert Decimal(value("decimal", text, locale)) == number, text
        unaided = value("decimal", text)
        assert unaided == "ambiguous" or Decimal(unaided) == number, text


@pytest.mark.parametrize("locale", CURRENCIES)
def test_a_date_is_read_back(value, locale):
    rng = random.Random(locale)
    for style in ("short", "medium", "long") * 4:
        day = date(2000, 1, 1) + timedelta(rng.randrange(15_000))
        text = format_date(day, style, locale.replace("-", "_"))
        assert value("datetime", text, locale) == day.isoformat(), text


SETTINGS = {"enum": {"values": ["not"]}, "record": {"fields": {"own": {"type": "text"}}}}


@pytest.mark.parametrize("kind", built_in_types())
def test_any_markup_gives_a_value_or_a_reason(extract, kind):
    rng = random.Random(kind)
    for _ in range(60 if kind.startswith("date") else 400):
        markup = "".join(rng.choices(SCRAPS, k=rng.randint(1, 9)))
        fields = {"v": {"type": kind, "at": "//div"} | SETTINGS.get(kind, {})}
        record = extract(
            f"<div>{markup}</div>", fields, locale=rng.choice([None, "de-DE"])
        ).records[0]
        assert (record.values["v"].value is None) == bool(record.values["v"].reason), markup
