"""Since when a family has been failing: one bar for each of its latest crawls, as SVG."""

from typing import Any

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.project import Project

CRAWLS = 20
LEFT, STEP, TOP, FLOOR, WIDTH = 8, 22, 26, 86, 456
GOOD, BAD, INK = "#2f9e6b", "#d64545", "#444"
PAGES = """
    WITH latest AS (
        SELECT run, started FROM runs WHERE site = $1 AND mode = 'crawl' AND state != 'running'
        ORDER BY started DESC LIMIT $3
    ), pages AS (
        SELECT run, coalesce(json_array_length(problems), 0) > 0 AS failed FROM visits
        WHERE site = $1 AND family = $2
        UNION ALL
        SELECT run, true FROM attempts
        WHERE site = $1 AND family = $2 AND final AND outcome NOT IN ('valid', 'not_found')
    )
    SELECT run, started, count(failed) AS pages, count(*) FILTER (failed) AS failed
    FROM latest LEFT JOIN pages USING (run) GROUP BY ALL ORDER BY started
"""


def chart(project: Project, case: Case) -> str:
    """Empty for a case without crawls. It holds numbers and times, and nothing scraped."""
    crawls = Ledger(project.state).query(PAGES, case.site, case.family, CRAWLS)
    if not crawls:
        return ""
    scale = (FLOOR - TOP) / max(1, *(crawl["pages"] for crawl in crawls))
    bars = [_bar(LEFT + STEP * n, c, scale, c["run"] in case.runs) for n, c in enumerate(crawls)]
    first = next((crawl for crawl in crawls if crawl["run"] in case.runs), crawls[-1])
    caption = (
        f"{first['started']:%Y-%m-%d %H:%M} UTC: {first['failed']} of {first['pages']} pages failed"
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="122" fill="{INK}" '
        'font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="white"/>'
        f'<text x="{LEFT}" y="16">Pages in each crawl: <tspan fill="{GOOD}">■ passed</tspan> '
        f'<tspan fill="{BAD}">■ failed ▲ alarm</tspan></text>{"".join(bars)}'
        f'<path d="M{LEFT} {FLOOR}H{WIDTH - LEFT}" stroke="#bbb"/>'
        f'<text x="{LEFT}" y="116">{caption}</text></svg>'
    )


def _bar(x: int, crawl: dict[str, Any], scale: float, has_alarm: bool) -> str:
    heights = {GOOD: crawl["pages"] * scale, BAD: crawl["failed"] * scale}
    mark = f'<path d="M{x + 9} {FLOOR + 4}l5 9h-10z" fill="{BAD}"/>' if has_alarm else ""
    return mark + "".join(
        f'<rect x="{x}" y="{FLOOR - height:.1f}" width="18" height="{height:.1f}" fill="{colour}"/>'
        for colour, height in heights.items()
    )
