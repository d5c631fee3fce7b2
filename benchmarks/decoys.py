"""Ask the semantic and provenance checks about true prices and decoys on real shop pages.

    python benchmarks/decoys.py DIR --out FILE [--no-words] [--bare]

Each XPath is judged on its own, as the gate judges a proposed price, with no label, no kind, no
scope and no known-good page. Only the printed summary knows which XPath is the true one.
"""

import argparse
import gzip
import json
import re
from pathlib import Path

from lxml import etree

from webmend.extract.select import select
from webmend.extract.values import read
from webmend.fieldtypes.checks import doubts
from webmend.fieldtypes.price import roles
from webmend.page import Page, cards
from webmend.project.schema import Field
from webmend.project.selectors import Selector

PRICE = Field(type="price", description="What a buyer pays now for one unit")
NOTHING = "(?!)"


def switch_off_words():
    """Forget the words for other amounts and other products, as if the shop spoke another language.

    Currency signs, the word "price" and the classes that hide or strike out are still known.
    """
    for words in (roles.BEFORE, roles.AFTER, roles.NAMED):
        words.clear()
    for module, names in (
        (roles, "APIECE NET GROSS"),
        (cards, "OTHERS_NAMED OTHERS_HEADED CAROUSEL"),
    ):
        for name in names.split():
            setattr(module, name, re.compile(NOTHING))


def strip_structured_data(page):
    """Leave the page as a shop without JSON-LD, meta tags and microdata would serve it."""
    etree.strip_elements(page.root, "script", "meta", with_tail=False)
    etree.strip_attributes(page.root, "itemprop", "itemscope", "itemtype", "property", "content")


def objections(nodes, page):
    value = read(nodes, PRICE, page)
    if value.value is None:
        return [value.reason]
    return [reason for _, reason in doubts(value, PRICE, page)]


def judge(folder, bare=False):
    """A line for the true price, then one for each decoy."""
    case = json.loads((folder / "case.json").read_bytes())
    body = gzip.decompress((folder / "page.html.gz").read_bytes())
    page = Page(case["url"], body, "text/html; charset=utf-8")
    entries = [case["price"], *case["decoys"]]
    # The nodes are found first, since an XPath may name the microdata.
    found = [select(Selector(xpath=entry["xpath"]), page)[:1] for entry in entries]
    if bare:
        strip_structured_data(page)
    for entry, nodes in zip(entries, found, strict=True):
        reasons = objections(nodes, page)
        yield {
            "case": folder.name,
            "xpath": entry["xpath"],
            "accepted": not reasons,
            "why": reasons,
        }


def share(lines):
    accepted = sum(line["accepted"] for line in lines)
    return f"{accepted} of {len(lines)} ({accepted / max(len(lines), 1):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--no-words", action="store_true", help="judge by structure alone")
    parser.add_argument("--bare", action="store_true", help="remove the pages' structured data")
    options = parser.parse_args()
    if options.no_words:
        switch_off_words()
    paths = sorted(options.corpus.glob("*/case.json"))
    cases = [list(judge(path.parent, options.bare)) for path in paths]
    if not cases:
        parser.error(f"{options.corpus} holds no case: expected <case>/case.json")
    options.out.write_text("".join(f"{json.dumps(line)}\n" for case in cases for line in case))
    print(f"true prices accepted: {share([case[0] for case in cases])}")
    print(f"decoys accepted:      {share([line for case in cases for line in case[1:]])}")


if __name__ == "__main__":
    main()
