"""When a list's paging ends earlier than it used to, the crawl asks for the page that came next.

If that page still has rows, the crawl has lost its way. If it has none, the list is shorter.
"""

import re
from urllib.parse import urlsplit

from webmend.history.ledger import Ledger
from webmend.secrets import MASK

PAGE_SUFFIX = re.compile(r"(?:/index)?(?:[/_-][a-z]{0,6}[/_-]?0)?(?:\.\w+|/)?$")
MOST_PROBES = 5  # for one family in one crawl
# This finds the valid pages that a run first came upon through each page of a family.
LINKS_FOUND = """
    SELECT * FROM (
        SELECT epoch_us(time) AS time, url AS parent, unnest(frontier ->> '$.found.*') AS url,
            generate_subscripts(frontier ->> '$.found.*', 1) AS position
        FROM visits WHERE run = $1 AND family = $2
    ) WHERE url IN (SELECT url FROM attempts WHERE run = $1 AND outcome = 'valid')
"""
# This finds those of them that are of the same family, and that a later run did not reach.
NOT_REACHED = f"""
    WITH found AS ({LINKS_FOUND})
    SELECT url, parent FROM found
    WHERE url IN (SELECT url FROM attempts WHERE run = $1 AND family = $2)
        AND url NOT IN (SELECT url FROM attempts WHERE run = $3)
        AND url NOT IN (SELECT url FROM visits WHERE run = $3)
        AND parent IN (SELECT url FROM visits WHERE run = $3)
    ORDER BY time, position
"""
# This finds the links from a family's pages that gave no new page: missing ones, and redirects.
DEAD_LINKS = """
    WITH found AS (
        SELECT url AS parent, unnest(json_keys(frontier, '$.found')) AS key,
            unnest(frontier ->> '$.found.*') AS url
        FROM visits WHERE run = $1 AND family = $2
    )
    SELECT url, parent FROM found
    WHERE key NOT IN (SELECT unnest(frontier ->> '$.done[*]') FROM visits WHERE run = $1)
        AND url IN (
            SELECT url FROM attempts
            WHERE run = $1 AND family = $2 AND outcome IN ('valid', 'not_found')
        )
"""


def path_pattern(url: str) -> str:
    """Return an address's path without its numbers."""
    return re.sub(r"\d+", "0", urlsplit(url).path)


def is_further_page(url: str, parent: str) -> bool:
    """Tell whether two addresses differ only by their queries, their numbers or `/page/2`."""

    def series(address: str) -> str:
        return PAGE_SUFFIX.sub("", path_pattern(address), count=1)

    return series(url) == series(parent)


def pages_to_probe(ledger: Ledger, run: str, family: str, baseline: str) -> dict[str, str]:
    """Give the further pages of listings that the run has not reached, each with the one before."""
    rows = ledger.query(NOT_REACHED, baseline, family, run)
    pairs = ((row["url"], row["parent"]) for row in rows if MASK not in row["url"])
    return dict([pair for pair in pairs if is_further_page(*pair)][:MOST_PROBES])
