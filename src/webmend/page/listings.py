"""This module reads what a listing says of itself: its adverts, its total, or that it is empty."""

import re
from collections.abc import Iterator
from typing import Any

from lxml.html import HtmlElement

from webmend.page.document import Node, Page
from webmend.page.elements import lineage
from webmend.page.embedded import jmespath_of, walk
from webmend.page.text import lines_of, tidy
from webmend.page.visibility import is_hidden
from webmend.page.words import LABEL_LENGTH, Wording, fold, phrase
from webmend.page.xml import is_an_empty_feed

ADVERT_WORDS = (
    r"ad|advert(?:isement)?|sponsored|promoted|gesponsert|anzeige|werbung|publicite|sponsorise"
    r"|publicidad|patrocinado|pubblicita|sponsorizzato|advertentie|gesponsord|реклама|広告|广告"
)
ADVERT = re.compile(rf"(?:data )?(?:is )?(?:{ADVERT_WORDS})")
BADGE = re.compile(
    rf"\W*(?:{ADVERT_WORDS}|(?:sponsored|promoted) (?:by .+|listing|post|content|result|link))\W*"
)
# The word qualifies the whole row in `is-ad` and `card--ad`, but not in `ad-title` or `tag-ad`.
ADVERT_CLASS = re.compile(
    r"(?:is[-_]?|native[-_]?|\S+--)?(?:ads?|advert(?:isement)?|sponsored|promoted)"
    r"(?:[-_]?(?:slot|unit|row))?|(?:sponsored|promoted)[-_]\w+|adsby\w+",
    re.I,
)
MAY_BE_MARKED = re.compile(rf"(?<![a-z])(?:{ADVERT_WORDS})(?![a-z])")
EMPTY = Wording(r"""
    no (?:\w+ ){0,3}(?:results?|items|records|entries|matches|products|posts|data)\b
    no (?:\w+ ){1,4}(?:found|available|listed|posted|scheduled|published|yet|to (?:show|display))\b
    there (?:are|is|were) (?:\w+ )?no\b; nothing (?:\w+ )?(?:found|here|to (?:show|display))
    (?:have|has) no (?:\w+ )?\w+s\b; no (?:upcoming|current|open) \w+
    no (?:\w+ ){1,3}(?:at (?:the moment|this time|present)|right now|today)
    0 (?:results|items|records|entries); is empty; keine \w+ (?:gefunden|vorhanden|verfügbar)
    keine (?:ergebnisse|treffer|einträge); aucune? \w+; no hay; sin resultados; nessun[ao]? \w+
    geen \w+ gevonden; geen resultaten; nenhum\w* \w+; brak wyników; ничего не найдено
    見つかりません; 没有找到; 暂无
""")
# Most shops say on every page that the visitor has chosen nothing yet.
VISITORS_OWN = Wording(r"cart; basket; bag; wish ?list; warenkorb; panier; carrito; carrello")
TOTAL = re.compile(
    r"(?:\b(?:of|von|sur|de|di|van|total\w*|gesamt)\b:? )(\d[\d.,]*)"
    r"|(\d[\d.,]*) (?:results|records|entries|matches|found|rows|items|products|in total"
    r"|treffer|ergebnisse|resulta)",
    re.I,
)
TOTAL_KEY = re.compile(r"total|count|found|hits")
NO_TOTAL = re.compile(
    r"pages|page_?count|unfiltered|account|discount|count(?:ry|y)|found(?:ed|er|ation)"
    r"|\..*\..*\.|(?<![^\W_])(?:view|like|follower)s?_?count|total_?(?:price|amount|time|views)",
    re.I,
)
PAGES_KEY = re.compile(r"(?:total|num|nb)?_?pages|page_?count|last_?page", re.I)
MORE_KEY = re.compile(r"(has_?)?more|has_?next(_?page)?", re.I)
PAGE_OF = re.compile(
    r"\b(?:page|seite|p[aá]gina) (\d{1,6}) ?(?:of|von|sur|de|di|van|/) ?(\d{1,6})\b", re.I
)
LISTED = "//a | //article | //tr[td[2]] | //li[../li[4]]"
NOTICE = 120  # A line that states a total, or that there is nothing, is no longer than this.


def is_advert(row: Node) -> bool:
    """Tell whether a row is marked as an advert: by its markup, a badge, or a flag in its JSON."""
    if isinstance(row.data, dict):
        return any(_is_a_flag(key, value) for key, value in row.data.items())
    if row.data is not None or (element := row.element) is None:
        return False
    classes = element.get("class", "").split()
    # A row's own class may be the stem of the mark, as in `job job-sponsored`.
    stems = tuple(f"{name}{joint}" for name in classes for joint in "-_")
    marks = [name.removeprefix(stem) for name in classes for stem in ("", *stems)]
    if any(map(ADVERT_CLASS.fullmatch, set(marks))):
        return True
    if any(_is_a_flag(name, value) for name, value in element.items() if name[:5] == "data-"):
        return True
    rels = [link.get("rel", "") for link in element.iter("a")]
    return (bool(rels) and all("sponsored" in rel for rel in rels)) or _has_a_badge(element)


def _is_a_flag(name: str, value: object) -> bool:
    if value in (True, "true", "1", ""):
        return bool(ADVERT.fullmatch(phrase(name))) and (value != "" or name[:5] == "data-")
    is_a_kind = isinstance(value, str) and name.lower().endswith(("type", "kind"))
    return is_a_kind and bool(ADVERT.fullmatch(str(value).lower()))


def _has_a_badge(row: HtmlElement) -> bool:
    if not MAY_BE_MARKED.search(fold(" ".join(row.itertext()))):
        return False
    for element in row.iter("*"):
        # "AD" is a country's code too, and a link to such a word leads to a tag or a category.
        text = "".join(element.xpath("text()")).strip()
        if len(text) > LABEL_LENGTH or text == "AD" or not BADGE.fullmatch(fold(text)):
            continue
        links = (one.get("href", "") for one in lineage(element) if one.tag == "a")
        is_a_tag = any(fold(text) in link.lower() for link in links)
        if not (is_a_tag or element.tag == "dd" or any(map(is_hidden, lineage(element)))):
            return True
    return False


def says_it_is_empty(page: Page) -> bool:
    """Tell whether a page says that it has nothing to list. JSON says so with an empty list."""
    if page.delimiter:
        return not page.defect and page.root.find(".//td") is None
    if page.is_xml:
        return is_an_empty_feed(page.root)
    if page.json is None:
        lines = map(fold, _notices(page))
        return any(EMPTY.find(line) and not VISITORS_OWN.find(line) for line in lines)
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


def total_beside(page: Page, shown: int) -> int | None:
    """Return the length that a list's first page states for the whole list, if it surely does.

    A bare "of 90" may count anything, so it needs the page's own count beside it: "1-20 of 90".
    """
    if page.json is not None:
        totals = [
            int(str(value))
            for key, value in facts_of(page.json).items()
            if TOTAL_KEY.search(key.lower()) and not NO_TOTAL.search(key) and _is_a_count(value)
        ]
    else:
        # A title or a row may say "43 items" too.
        listed = " ".join(tidy(one.text_content()) for one in page.root.xpath(LISTED))
        totals = [
            int(re.sub(r"\D", "", found[1] or found[2])[:12])
            for line in _notices(page)
            for found in TOTAL.finditer(line)
            if re.search(rf"(?<!\d){shown}\D", line[: found.start() + 1])
            or (found[2] and (not found.start() or len(line.split()) < 5))
            if found[0] not in listed
        ]
    return min((total for total in totals if total >= shown), default=None)


def says_it_goes_on(page: Page) -> bool:
    """Tell whether a list's page says that there are more, as "Page 1 of 5" does."""
    if page.json is None:
        stated = (found for line in _notices(page) for found in PAGE_OF.finditer(line))
        return any(int(found[1]) < int(found[2]) for found in stated)
    facts = [(path.rpartition(".")[2], value) for path, value in facts_of(page.json).items()]
    counts = (int(v) for key, v in facts if PAGES_KEY.fullmatch(key) and _is_a_count(v))
    return max(counts, default=0) > 1 or any(v is True and MORE_KEY.fullmatch(k) for k, v in facts)


def facts_of(data: Any) -> dict[str, str | int]:
    """Return the values that stand in no list, and so are about the whole response."""
    found = ((path, value) for path, value in walk(data) if isinstance(value, str | int) and path)
    return {jmespath_of(p): v for p, v in found if v != "" and all(isinstance(s, str) for s in p)}


def _is_a_count(value: str | int) -> bool:
    return bool(re.fullmatch(r"[0-9]{1,12}", str(value)))


def _notices(page: Page) -> Iterator[str]:
    return (line for line in lines_of(Node(page.root)).splitlines() if len(line) <= NOTICE)
