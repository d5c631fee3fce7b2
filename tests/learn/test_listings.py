"""Redesigns of a listing: its rows, its links and its paging."""

import pytest

from tests.support.outfitter import (
    LINKS,
    LISTING_LAYOUT,
    OLD_LISTINGS,
    PAGER,
    ROW,
    STOCK,
    Site,
    reader_of,
    repair,
    repriced,
)

PROMOTED = """<aside><h2>Staff picks</h2><a class="pick" href="/p/gift-card">Gift card</a>
<a class="pick" href="/p/map-case">Map case</a></aside>"""
REDESIGNS = {
    "tiles": (
        '<h1>All gear</h1><div class="grid">{rows}</div><nav>{pager}</nav>' + PROMOTED,
        """<article class="tile"><a href="{path}"><img src="/t/{number}.jpg"></a>
        <h3><a class="tile__link" href="{path}">{name}</a></h3><small>{sku}</small>
        <del>£{was}</del>
        <b class="tile__amount">£{price}</b>
        <i>{stock}</i><a href="/basket/add/{number}">Add</a></article>""",
        '<a rel="prev" href="{previous}">‹</a>\n{numbers}\n<a rel="next" href="{next}">›</a>',
    ),
    "a table": (
        """<h1>All gear</h1><table><tr><th>Code<th>Item<th>Price<th>Postage<th>Stock</tr>{rows}
        </table><p>{pager}</p>""",
        """<tr><td>{sku}</td><td><a href="{path}">{name}</a></td><td>
        £{price}
        </td><td>£{extra}</td><td>{stock}</td></tr>""",
        '<a href="{previous}">Previous</a>\n<a href="{next}">Next</a>',
    ),
    "hashed classes": (
        '<h1>All gear</h1><section class="css-81kd0a">{rows}</section><div>{pager}</div>',
        """<div class="css-1q2w3e"><a class="css-9o8i7u" href="{path}"><h2>{name}</h2></a>
        <p class="css-5t6y7u">{sku}</p>
        <span class="css-0a9s8d">£{price}</span>
        <em class="css-4f5g6h">{stock}</em></div>""",
        """<a class="css-7h8j9k" href="{previous}" aria-label="Previous page">←</a>
        <a class="css-7h8j9k" href="{next}" aria-label="Next page">→</a>""",
    ),
    "some rows are built otherwise": (
        '<h1>All gear</h1><ol id="results">{rows}</ol>{pager}',
        """<li class="result result--{availability}"><a href="{path}" class="result-name">{name}</a>
        <span class="result-ref">{sku}</span>
        <span class="result-was">£{was}</span>
        <span class="result-now">£{price}</span>
        <span class="result-supply">{stock}</span></li>""",
        '<a class="btn" href="{previous}">Back</a>\n<a class="btn" href="{next}">Show more</a>',
    ),
    "only the pager": (
        '<h1>All gear</h1><ul class="items">{rows}</ul><ul class="pages">{pager}</ul>',
        ROW,
        """<li class="pages-back"><a href="{previous}">«</a></li>
        <li>{numbers}</li>
        <li class="pages-forward"><a href="{next}">»</a></li>""",
    ),
    "only the rows' class": (
        '<h1>All gear</h1><ul class="items">{rows}</ul>{pager}',
        ROW.replace('"item"', '"entry"'),
        PAGER,
    ),
}
READERS = {"rows": reader_of(LISTING_LAYOUT), "links only": reader_of({"follow": LINKS}, {})}


@pytest.mark.parametrize("design", REDESIGNS)
@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    "seen",
    [slice(1), pytest.param(slice(None), marks=pytest.mark.slow)],
    ids=["first page", "every page"],
)
def test_a_redesign_is_repaired(design, reader, seen):
    """With its paging broken, a crawl gets no further than the first page."""
    new = Site.of_listings(*REDESIGNS[design], repriced(STOCK))
    repair_result, mended = repair(READERS[reader], OLD_LISTINGS, new, seen)
    assert repair_result.unrepaired == {}
    assert (OLD_LISTINGS | new).misread_by(mended) == []


def test_paging_that_is_gone_is_not_replaced_by_another_link():
    new = Site.of_listings("<h1>All gear</h1><ul>{rows}</ul>{pager}" + PROMOTED, ROW, "")
    repair_result, _ = repair(READERS["links only"], OLD_LISTINGS, new, slice(None))
    assert list(repair_result.unrepaired) == ["follow:next"]
