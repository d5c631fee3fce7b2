"""This module recognises units of measure, by their names and symbols in CLDR."""

import re
from functools import cache
from itertools import product

UNITS = {
    "mass": "milligram gram kilogram tonne ounce pound",
    "length": "millimeter centimeter meter kilometer inch foot yard mile",
    "volume": "milliliter centiliter liter gallon cubic-meter",
    "area": "square-meter square-foot square-kilometer square-mile hectare acre",
    "duration": "second minute hour day week month year",
    "digital": "kilobyte megabyte gigabyte terabyte",
    "power": "watt kilowatt horsepower",
    "energy": "kilocalorie kilojoule kilowatt-hour",
    "speed": "kilometer-per-hour mile-per-hour",
    "temperature": "celsius fahrenheit",
    "concentr": "percent",
}
# A unit follows its figure, or stands in a label as in "Weight (kg)", or stands alone in JSON.
CANDIDATE = re.compile(
    r"(?:\d\s?|[(\[]|\bin |, |^)((?:sq\.? ?)?[^\W\d_]+(?:/h|[²³])?|°[CF]|%)(?![^\W\d])"
)


def unit_in(text: str, language: str = "en") -> str:
    """Return the name of the first unit in a text, such as `kilogram`, or an empty string."""
    words = (word.casefold() for word in CANDIDATE.findall(text[:200]))
    # People add a plural to symbols too, as in "lbs" and "kgs".
    forms = (form for word in words for form in (word, word[:2] if word[2:] == "s" else ""))
    return next(filter(None, map(_spellings(language).get, forms)), "")


@cache
def _spellings(language: str) -> dict[str, str]:
    from babel.units import format_unit

    found: dict[str, str] = {}
    for locale in dict.fromkeys((language, "en", "en_GB")):
        for kind, names in UNITS.items():
            for name, count, length in product(names.split(), (1, 2), ("short", "long", "narrow")):
                written = format_unit(count, f"{kind}-{name}", length, locale=locale)  # type: ignore[arg-type]
                found.setdefault(re.sub(r"^[\d\s]+", "", written).casefold(), name)
    # "In" is far more often a word than an inch, as in "5 in stock".
    return {word: name for word, name in found.items() if word not in ("in", "")}
