"""This module rates how well a value's keys fit a field, with schema.org's terms as synonyms."""

import re
from collections.abc import Sequence

from webmend.page.words import name_words, phrase
from webmend.project.schema import Field

SYNONYMS = (
    "name title headline",
    "sku articlenumber itemnumber reference ref code productid id",
    "gtin ean barcode upc",
    "price currentprice saleprice cost",
    "currency pricecurrency currencycode",
    "availability instock stock stockstatus available",
    "image photo picture gallery imageurl thumbnail",
    "rating ratingvalue star score averagerating",
    "reviewcount review ratingcount numberofreview",
    "brand manufacturer maker vendor",
    "description summary",
    "url link",
    "datepublished published date publishedat dateposted",
    "color colour",
    "articlebody body text content",
)
# These words wrap a value and say nothing of what it means.
WRAPPERS = re.compile("offer|product|item|main|entity|aggregate|specification|data|pricing|cent")
VALUE_KEYS = frozenset(["name", "value", "amount", "url", "contenturl", "src", "text", "current"])
# An exact name counts as 1, and these looser matches count for less.
UNWRAPPED, OUTER_KEY, TYPE_NAME, INNER_KEY, SYNONYM, LAST_KEY = 0.95, 0.9, 0.9, 0.85, 0.8, 0.7


def affinity(name: str, field: Field, keys: Sequence[str]) -> float:
    """Return 1 for the same words, less for a synonym or a longer path, and 0 for no match."""
    wanted, offered = _readings(name.split(".")), _readings(keys)
    if field.kind.has_few_values:  # The type's own name will do, as in `price.currency`.
        wanted.setdefault(field.type, TYPE_NAME)
        offered.setdefault("".join(words(keys[-1])), LAST_KEY)
    fits = (
        ours * theirs * _likeness(a, b)
        for a, ours in wanted.items()
        for b, theirs in offered.items()
    )
    return max(fits, default=0)


def words(text: str) -> list[str]:
    return [re.sub(r"(?<![su])s$", "", word) for word in name_words(text)]


def _readings(keys: Sequence[str]) -> dict[str, float]:
    """Weigh the names that keys can mean: `brand.name` means brand, but never name."""
    parts = ["".join(w for w in words(key) if not WRAPPERS.fullmatch(w)) for key in keys]
    parts = [part for part in parts if part]
    found = {"".join(w for key in keys for w in words(key)): 1.0}
    found.setdefault("".join(parts), UNWRAPPED)
    if len(parts) > 1 and parts[-1] in VALUE_KEYS:
        found.setdefault("".join(parts[:-1]), OUTER_KEY)
    if len(parts) == 2 and parts[0] in ("rating", "price"):
        found.setdefault(parts[1], INNER_KEY)
    return {reading: weight for reading, weight in found.items() if reading}


def _likeness(wanted: str, offered: str) -> float:
    """Rate two names. Earlier synonyms count for more, and a database's id is no SKU."""
    if wanted == offered:
        return 1
    for terms in map(str.split, SYNONYMS):
        if wanted in terms and offered in terms and offered != "id":
            return SYNONYM - terms.index(offered) / 100
    return 0


def currentness(field: Field, keys: Sequence[str]) -> int:
    """Return 1 if the keys mean today's value, -1 if an earlier one, and otherwise 0."""
    return field.kind.currentness(phrase(" ".join(keys)))
