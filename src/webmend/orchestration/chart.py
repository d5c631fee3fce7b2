"""Chart how long a family has been failing, with one bar for each of its latest crawls."""

from typing import Any

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.project import Project

CRAWLS = 14  # The SVG must be short: Dagster folds away Markdown of 1,000 characters or more.
PAGES = """
    WITH latest AS (
        SELECT run, started FROM runs WHERE site = $1 AND mode = 'crawl' AND state != 'running'
        ORDER BY started DESC LIMIT $3
    ), pages AS (
        SELECT run, coalesce(json_array_length(problems), 0) > 0 AS failed FROM visits
        WHERE site = $1 AND family = $2 AND cached IS NOT true
        UNION ALL
        SELECT run, true FROM attempts
        WHERE site = $1 AND family = $2 AND final AND outcome NOT IN ('valid', 'not_found')
    )
    SELECT run, started, count(failed) AS pages, count(*) FILTER (failed) AS failed
    FROM latest LEFT JOIN pages USING (run) GROUP BY ALL ORDER BY started
"""
Crawl = dict[str, Any]


def latest_crawls(project: Project, case: Case) -> list[Crawl]:
    return Ledger(project.state).query(PAGES, case.site, case.family, CRAWLS)


def bars(crawls: list[Crawl]) -> str:
    """Draw an SVG with all pages in green, and the failed ones over them in red."""
    most = max(1, *(crawl["pages"] for crawl in crawls))

    def series(count: str, colour: str) -> str:
        heights = (round(50 * crawl[count] / most) for crawl in crawls)
        lines = "".join(f"M{12 + 28 * n} 50v-{height}" for n, height in enumerate(heights))
        return f'<path stroke="{colour}" d="{lines}"/>'

    size = f'width="{28 * CRAWLS}" height="50" stroke-width="24"'
    paths = series("pages", "#3a7") + series("failed", "#d44")
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{paths}</svg>'


def caption(crawls: list[Crawl], case: Case) -> str:
    last, since = crawls[-1], case.broken_since
    text = f"Pages by crawl. In the last, {last['failed']} of {last['pages']} failed (red)."
    return f"{text}\n\nThe break began at {since:%Y-%m-%d %H:%M} UTC." if since else text
