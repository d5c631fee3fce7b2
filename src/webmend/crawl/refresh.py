"""A refresh starts from the pages of a site's known records, as they were last read."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from webmend.crawl.posts import KnownPosts
from webmend.crawl.reader import FamilyReader, PageResult
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Item, Visit, now
from webmend.secrets import MASK

CONDITIONS = {"etag": "If-None-Match", "last-modified": "If-Modified-Since"}

# Whatever a healthy, complete crawl no longer found is gone. An empty window proves nothing.
LAST_VISITS = """
    SELECT * REPLACE (NULL AS frontier) FROM visits
    WHERE site = $1 AND cached IS NOT true AND url IN (
        SELECT url FROM items WHERE site = $1 AND state != 'quarantined' AND time >= (
            SELECT coalesce(max(started), '-infinity') FROM runs JOIN health USING (run, site)
            WHERE site = $1 AND baseline AND (arguments IS NULL OR records > 0)))
    QUALIFY row_number() OVER (PARTITION BY url ORDER BY time DESC) = 1 ORDER BY time
"""
PARENTS_OF_POSTS = """
    WITH links AS (
        SELECT run, url, time, unnest(json_keys(frontier, '$.posts')) AS key FROM visits
        WHERE site = $1 AND json_exists(frontier, '$.posts')
    ), posts AS (
        SELECT run, url, unnest(frontier ->> '$.done[*]') AS key FROM visits
        WHERE site = $1 AND request IS NOT NULL
    )
    SELECT posts.url AS post, arg_max(links.url, time) AS url
    FROM posts JOIN links USING (run, key) GROUP BY ALL
"""


class KnownPages:
    """A POST that a page has led to is made again from that page, as its state is soon stale."""

    def __init__(
        self, ledger: Ledger, posts: KnownPosts, readers: Mapping[str, FamilyReader]
    ) -> None:
        site = posts.name
        visits = [Visit(**row) for row in ledger.query(LAST_VISITS, site)]
        parents = {row["post"]: row["url"] for row in ledger.query(PARENTS_OF_POSTS, site)}
        starts = dict.fromkeys(_first_of_chain(visit.url, parents) for visit in visits)
        self.requests = list(posts.requests_for(k for k in starts if MASK not in k).values())
        leading = set(parents.values())
        visits = [visit for visit in visits if visit.url not in leading]
        if not self.requests:
            fix = f"run `webmend crawl {site}` without --refresh"
            raise UsageError(f"no record of '{site}' has a page to visit again", fix)
        self._visits = {v.url: v for v in visits if _is_reusable(v, readers.get(v.family))}
        self._items: dict[str, list[Item]] = defaultdict(list)
        attempts = [visit.attempt for visit in self._visits.values()]
        where = "state = 'delivered' AND attempt IN (SELECT unnest(?::VARCHAR[]))"
        for item in ledger.rows(Item, where, attempts):
            self._items[item.url].append(item)

    def conditions(self, url: str) -> dict[str, str]:
        """Return the conditional headers that let the server answer 304."""
        validators = self._visits[url].validators if url in self._visits else {}
        return {header: validators[key] for key, header in CONDITIONS.items() if key in validators}

    def unchanged(self, url: str, *, run: str, attempt: str) -> PageResult:
        """Return the page's last result, restamped as part of this run."""
        origin: dict[str, Any] = {"time": now(), "run": run, "attempt": attempt}
        items = sorted(self._items.pop(url, []), key=lambda item: item.position)
        return PageResult(
            replace(self._visits[url], **origin), [replace(i, **origin) for i in items]
        )


def _first_of_chain(key: str, parents: Mapping[str, str]) -> str:
    seen = {key}
    while (parent := parents.get(key)) and parent not in seen:
        seen.add(key := parent)
    return key


def validators_of(headers: Mapping[str, str], reader: FamilyReader) -> dict[str, str] | None:
    found = {key: headers[key] for key in CONDITIONS if key in headers}
    return found | {"reader": reader.digest} if found else None


def _is_reusable(visit: Visit, reader: FamilyReader | None) -> bool:
    """Tell whether reading the same bytes again would give the same records."""
    if not reader or not visit.validators or visit.problems or visit.canary:
        return False
    if reader.is_carried or reader.schema.carry:  # The rows are read and joined anew.
        return False
    is_tested = reader.canary and reader.canary.takes(visit.url)
    return visit.validators["reader"] == reader.digest and not is_tested
