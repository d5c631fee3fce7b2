"""This module reads what a listing says of itself: its adverts, its total, or that it is empty."""

import re
from collections.abc import Iterator

from lxml.html import HtmlElement

from webmend.page.document import Node, Page
from webmend.page.elements import lineage
from webmend.page.embedded import jmespath_of, walk
from webmend.page.text import lines_of
from webmend.page.visibility import is_hidden
from webmend.page.words import Wording, fold, phrase

ADVERT = re.compile(
    r"(?:is )?(?:ad|advert(?:isement)?|sponsored|gesponsert|anzeige|werbung|publicite|sponsorise"
    r"|publicidad|patrocinado|pubblicita|sponsorizzato|advertentie|gesponsord|реклама|広告|广告)"
)
# In a class, "ad" also begins the names of a classified site's own rows, as in `ad-title`.
ADVERT_CLASS = re.compile(
    r"(?<!\S)(?!tag-|category-|no[nt]?[-_])"
    r"(?:ads?|\S*(?:advert(?!ising)|sponsored|adsby)\S*|ad[-_]?(?:slot|unit|row))(?!\S)",
    re.I,
)
EMPTY = Wording(r"""
    no (?:\w+ ){0,3}(?:results?|items|records|entries|matches|products|posts|data)\b
    no (?:\w+ ){1,4}(?:found|available|listed|posted|scheduled|published|yet|to (?:show|display))\b
    there (?:are|is|were) (?:\w+ )?no\b; nothing (?:\w+ )?(?:found|here|to (?:show|display))
    0 (?:results|items|records|entries); is empty; keine \w+ (?:gefunden|vorhanden|verfügbar)
    keine (?:ergebnisse|treffer|einträge); aucune? \w+; no hay; sin resultados; nessun[ao]? \w+
    geen \w+ gevonden; geen resultaten; nenhum\w* \w+; brak wyników; ничего не найдено
    見つかりません; 没有找到; 暂无
""")
TOTAL = re.compile(
    r"(?:\b(?:of|von|sur|de|di|van|total\w*|gesamt)\b:? )(\d[\d.,]*)"
    r"|(\d[\d.,]*) (?:results|records|entries|matches|found|in total|treffer|ergebnisse|resulta)",
    re.I,
)
TOTAL_KEY = re.compile(r"total|count|found|hits")
NOTICE = 120  # A line that states a total, or that there is nothing, is no longer than this.


def is_advert(row: Node) -> bool:
    """Tell whether a row is marked as an advert: by its markup, a badge, or a flag in its JSON."""
    if isinstance(row.data, dict):
        return any(value is True and ADVERT.fullmatch(phrase(k)) for k, value in row.data.items())
    if row.data is not None or row.element is None:
        return False
    if ADVERT_CLASS.search(row.element.get("class", "")):
        return True
    return any(_is_a_badge(inner) for inner in row.element.iter("*"))


def _is_a_badge(element: HtmlElement) -> bool:
    if element.tag == "a":
        return "sponsored" in element.get("rel", "")
    text = element.text
    if not text or len(text) > 30 or not ADVERT.fullmatch(fold(text).strip()):
        return False
    # "AD" is a country's code too, and a link with such a word is a tag or a category.
    is_a_link = next(element.iterancestors("a"), None) is not None
    return text.strip() != "AD" and not is_a_link and not any(map(is_hidden, lineage(element)))


def says_it_is_empty(page: Page) -> bool:
    """Tell whether a page says that it has nothing to list. JSON says so with an empty list."""
    if page.json is None:
        return any(EMPTY.find(fold(line)) for line in _notices(page))
    lists = [value for _, value in walk(page.json) if isinstance(value, list)]
    return [] in lists and not any(isinstance(item, dict) for one in lists for item in one)


def stated_totals(page: Page) -> dict[str, int]:
    """Return each number that may be a list's total, by the wording or the key that it has."""
    if page.json is not None:
        paths = ((jmespath_of(path), value) for path, value in walk(page.json))
        return {
            p: v
            for p, v in paths
            if type(v) is int and "[" not in p and TOTAL_KEY.search(p.lower())
        }
    return {
        re.sub(r"\d[\d.,]*", "0", line): int(re.sub(r"\D", "", found[1] or found[2])[:12])
        for line in _notices(page)
        for found in TOTAL.finditer(line)
    }


def _notices(page: Page) -> Iterator[str]:
    return (line for line in lines_of(Node(page.root)).splitlines() if len(line) <= NOTICE)
