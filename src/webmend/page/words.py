"""These functions split text and markup names into words, and compare bags of words."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property, lru_cache

Bag = Mapping[str, float]

WORD_BOUNDARY = re.compile(r"_|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")
TOKEN = re.compile(r"[^\W\d_]+|\d+")
STEM = 5
LABEL_LENGTH = 40
# CSS-in-JS libraries and frameworks put these before a generated name.
GENERATED = re.compile(r"^(?:css|sc|jsx|jss|svelte|astro|emotion|ng-tns)-|-css-|^_+[^_]*\d")
VOWELS = frozenset("aeiouy")
ABBREVIATIONS = frozenset(["html", "https", "http"])
ACCENTS = re.compile("[\u0300-\u036f]")
LONGEST_NAME = 60


def tokens(text: str) -> list[str]:
    return TOKEN.findall(text.casefold())


def literal(text: str) -> str:
    """Quote the text as an XPath string literal."""
    if "'" not in text:
        return f"'{text}'"
    if '"' not in text:
        return f'"{text}"'
    return "concat('" + text.replace("'", "', \"'\", '") + "')"


def spaced(text: str) -> str:
    """Return the text in lower case, with the words of `listPrice` and `list_price` set apart."""
    return WORD_BOUNDARY.sub(" ", text).casefold()


@lru_cache(maxsize=50_000)
def name_words(name: str) -> tuple[str, ...]:
    """Return the lower-case words of a class, a key or a label, without digits or punctuation."""
    return tuple(re.findall(r"[^\W\d]+", spaced(name)))


def phrase(name: str) -> str:
    """Return a name's words with single spaces between them, for patterns to search."""
    return " ".join(name_words(name))


@lru_cache(maxsize=50_000)
def stems(text: str) -> frozenset[str]:
    """Return the words of a name, shortened so that `productPrices` matches `product-price`."""
    words = (word for word in name_words(text) if len(word) > 2 or not word.isascii())
    return frozenset(word.removesuffix("s")[:STEM] for word in words)


def shape_of(codes: Sequence[str]) -> re.Pattern[str] | None:
    """Return the pattern that codes such as AB-1234 and CD-987 share, or None if there is none."""
    shapes = {
        re.sub(r"\d+", r"\\d+", re.sub(r"[A-Z]+", "[A-Z]+", re.escape(code))) for code in codes
    }
    if len(shapes) != 1 or not all(re.fullmatch(r"(?=.*\d)[^\sa-z]{4,30}", code) for code in codes):
        return None
    return re.compile(rf"(?<![\w.,-]){shapes.pop()}(?![\w-]|[.,]\d)")


@lru_cache(maxsize=50_000)
def is_generated(name: str) -> bool:
    """Tell whether a class or id looks made by a build tool or database, and so will not last."""
    return bool(GENERATED.search(name)) or any(map(_is_noise, re.split(r"[\W_]+", name)))


def lasting_part(name: str) -> str | None:
    """Return the name without its generated ending: `Card_price` for `Card_price__x7Yq2`."""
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
    humps = name_words(part)
    choppy = len(humps) > 1 and len(part) / len(humps) < 2.9
    return choppy or any(len(hump) > 3 and not VOWELS & set(hump) for hump in humps)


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


def fold(text: str) -> str:
    """Return the text in lower case, without accents, and with one kind of apostrophe."""
    return ACCENTS.sub("", unicodedata.normalize("NFKD", text.casefold())).replace("’", "'")


class Wording:
    """A wording is patterns split by `;` or lines. `~` stands for a few words of one sentence."""

    def __init__(self, phrases: str) -> None:
        self._phrases = [phrase.strip() for phrase in re.split(r"[;\n]", phrases) if phrase.strip()]

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        """Compile the phrases. Each must start a word, except in scripts that have no spaces."""
        spaced = "|".join(phrase for phrase in self._phrases if max(phrase) < "\u2e80")
        unspaced = [phrase for phrase in self._phrases if max(phrase) >= "\u2e80"]
        pattern = fold("|".join([rf"\b(?:{spaced})", *unspaced]))
        return re.compile(pattern.replace("~", r"[^.!?。]{0,50}?"))

    def find(self, folded: str) -> str | None:
        match = self._pattern.search(folded)
        return match[0] if match else None

    def find_all(self, folded: str) -> list[str]:
        return list(dict.fromkeys(self._pattern.findall(folded)))


def is_nameable(name: str) -> bool:
    return 0 < len(name) <= LONGEST_NAME and name.isprintable() and not name.startswith("@")
