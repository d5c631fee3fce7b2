"""Families whose pages no engine retrieves, or whose failures fit no known pattern."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.project import Family, Project
from webmend.project.policy import Thresholds

RETRIEVAL = ":retrieval"
EXAMPLE_URLS = 20
STRAYS = 1  # a page that fails in an odd way, such as a link to a huge file
ENDINGS = """
    WITH last AS (
        SELECT family, url, arg_max(outcome, time) AS outcome, arg_max(reason, time) AS reason,
               arg_max(strategy, time) AS strategy,
               bool_or(outcome = 'valid') AS valid, bool_or(final) AS final
        FROM attempts WHERE run = ? AND url NOT LIKE '%/robots.txt' GROUP BY ALL
    )
    SELECT family, CASE WHEN valid THEN 'valid' ELSE outcome END AS outcome, count(*) AS pages,
           mode(reason) AS reason, max(strategy) AS strategy, min(url, ?) AS urls
    FROM last WHERE final OR ? GROUP BY ALL ORDER BY family, pages DESC, outcome
"""
Ending = dict[str, Any]  # the pages of a family that ended with one outcome


def unretrieved(project: Project, run: Run, limits: Thresholds) -> Iterator[Alarm]:
    families: dict[str, list[Ending]] = defaultdict(list)
    gave_up = run.state == "unreachable"
    for row in Ledger(project.state).query(ENDINGS, run.run, EXAMPLE_URLS, gave_up):
        families[row["family"]].append(row)
    for name, endings in families.items():
        pages = Counter({ending["outcome"]: ending["pages"] for ending in endings})
        failed = [ending for ending in endings if _is_a_failure(ending, run, pages["valid"])]
        if _count(failed) > limits.unretrieved_share * pages.total():
            rule, verb = "unretrieved", "gave up on"
        elif pages["unknown"] > max(STRAYS, limits.failing_share * pages.total()):
            rule, verb = "unexplained", "no known pattern explains the failure of"
            failed = [ending for ending in failed if ending["outcome"] == "unknown"]
        else:
            continue
        cause = f"{failed[0]['outcome']}: {failed[0]['reason']}"
        yield Alarm(
            kind="strategy",
            family=name,
            target=RETRIEVAL,
            rule=rule,
            detail=f"{verb} {_count(failed)} of {pages.total()} pages ({cause})",
            urls=[url for ending in failed for url in ending["urls"]][:EXAMPLE_URLS],
            version=Family(project, run.site, name).strategies.rollout().stable,
        )


def _is_a_failure(ending: Ending, run: Run, valid: int) -> bool:
    """Pages that are gone are none, unless nothing is left of the site or of a strategy's API."""
    if ending["outcome"] == "not_found":
        return run.pages == 0 or (ending["strategy"] > 0 and not valid)
    return bool(ending["outcome"] != "valid")


def _count(endings: list[Ending]) -> int:
    return sum(ending["pages"] for ending in endings)
