"""Families whose pages no engine retrieves."""

from collections.abc import Iterator

from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.project import Family, Project
from webmend.project.policy import Thresholds

RETRIEVAL = ":retrieval"
FAMILIES = """
    WITH last AS (
        SELECT family, url, arg_max(outcome, time) AS outcome, arg_max(reason, time) AS reason,
               bool_or(outcome = 'valid') AS valid, bool_or(final) AS final
        FROM attempts WHERE run = ? AND url NOT LIKE '%/robots.txt' GROUP BY ALL
    ), judged AS (
        -- A page that is gone is no failure, unless the run found nothing else.
        SELECT *, NOT valid AND (outcome != 'not_found' OR ?) AS failed FROM last WHERE final OR ?
    )
    SELECT family, count(*) AS pages, count(*) FILTER (failed) AS failures,
           mode(outcome || ': ' || reason) FILTER (failed) AS cause,
           min(url, 20) FILTER (failed) AS urls
    FROM judged GROUP BY family ORDER BY family
"""


def unretrieved(project: Project, run: Run, limits: Thresholds) -> Iterator[Alarm]:
    gave_up = run.state == "unreachable"
    for row in Ledger(project.state).query(FAMILIES, run.run, run.pages == 0, gave_up):
        if row["failures"] > limits.unretrieved_share * row["pages"]:
            yield Alarm(
                kind="strategy",
                family=row["family"],
                target=RETRIEVAL,
                rule="unretrieved",
                detail=f"gave up on {row['failures']} of {row['pages']} pages ({row['cause']})",
                urls=row["urls"],
                version=Family(project, run.site, row["family"]).strategies.rollout().stable,
            )
