"""Words in text and in markup, and how alike two bags of them are."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache

Bag = Mapping[str, float]

TOKEN = re.compile(r"[^\W\d_]+|\d+")
NAME_PART = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|[^\W\d_a-zA-Z]+")
STEM = 5
LABEL_LENGTH = 40
# What CSS-in-JS libraries and frameworks put before a generated name.
GENERATED = re.compile(r"^(?:css|sc|jsx|jss|svelte|astro|emotion|ng-tns)-|-css-|^_+[^_]*\d")
VOWELS = frozenset("aeiouy")
ABBREVIATIONS = frozenset(["html", "https", "http"])


def tokens(text: str) -> list[str]:
    return TOKEN.findall(text.casefold())


def literal(text: str) -> str:
    """As an XPath writes it."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return "concat('" + text.replace("'", "', \"'\", '") + "')"


def spaced(name: str) -> str:
    """`list price` of `listPrice`."""
    return " ".join(NAME_PART.findall(name)).casefold()


def shape_of(codes: Sequence[str]) -> re.Pattern[str] | None:
    """The pattern that codes such as AB-1234 and CD-987 share, if they are codes and share one."""
    shapes = {
        re.sub(r"\d+", r"\\d+", re.sub(r"[A-Z]+", "[A-Z]+", re.escape(code))) for code in codes
    }
    if len(shapes) != 1 or not all(re.fullmatch(r"(?=.*\d)[^\sa-z]{4,30}", code) for code in codes):
        return None
    return re.compile(rf"(?<![\w.,-]){shapes.pop()}(?![\w-]|[.,]\d)")


@lru_cache(maxsize=50_000)
def stems(text: str) -> frozenset[str]:
    """The words of a name or a label, cut so that `productPrices` meets `product-price`."""
    parts = (part.casefold() for part in NAME_PART.findall(text))
    return frozenset(p.removesuffix("s")[:STEM] for p in parts if len(p) > 2 or not p.isascii())


@lru_cache(maxsize=50_000)
def is_generated(name: str) -> bool:
    """Whether a class or an id looks made by a build tool or a database, and so will not last."""
    return bool(GENERATED.search(name)) or any(map(_is_noise, re.split(r"[\W_]+", name)))


def lasting_part(name: str) -> str | None:
    """`Card_price` of `Card_price__x7Yq2`: what an author wrote before a generated ending."""
    for ending in (r"(?:__|--)[\w-]{5,8}$", r"(?:-sc)?[-_]+[^\W_]+(?:-\d+)?$"):
        start = re.sub(ending, "", name)
        if start != name and len(start) > 4 and not is_generated(f"{start}-"):
            return start if is_generated(name) else None
    return None


def _is_noise(part: str) -> bool:
    digits = sum(map(str.isdigit, part))
    if digits:
        return digits > 2 or (len(part) > 3 and not re.fullmatch(r"[A-Za-z][a-z]+\d\d?", part))
    if len(part) < 5 or not part.isascii() or part.lower() in ABBREVIATIONS:
        return False
    humps = NAME_PART.findall(part)
    choppy = len(humps) > 1 and len(part) / len(humps) < 2.9
    return choppy or any(len(hump) > 3 and not VOWELS & set(hump.lower()) for hump in humps)


def mean_bag(bags: Iterable[Bag]) -> Bag:
    every = list(bags)
    if len(every) == 1:
        return every[0]
    total: dict[str, float] = defaultdict(float)
    for bag in every:
        for word, weight in bag.items():
            total[word] += weight / len(every)
    return dict(total)


def cosine(a: Bag, b: Bag) -> float:
    shared = sum(a[word] * b[word] for word in a.keys() & b.keys())
    if not shared:
        return float(not a and not b)
    return shared / (math.hypot(*a.values()) * math.hypot(*b.values()))


def dice(a: frozenset[str], b: frozenset[str]) -> float:
    return 2 * len(a & b) / (len(a) + len(b)) if a and b else 0.0
