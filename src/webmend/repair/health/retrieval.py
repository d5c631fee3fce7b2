"""This check reports families whose pages no engine retrieves, or that fail in an unknown way."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.project import Family, Project
from webmend.project.policy import Thresholds
from webmend.repair.run_data import EXAMPLE_URLS

RETRIEVAL = ":retrieval"
ODD_FAILURES = 1  # This many pages may fail in an odd way, such as a link to a huge file.
DIVERTED = 3  # If more pages than this all redirect elsewhere, something stands before them.
ENDINGS = """
    WITH last AS (
        SELECT family, url, arg_max(outcome, time) AS outcome, arg_max(reason, time) AS reason,
               arg_max(strategy, time) AS strategy,
               bool_or(outcome = 'valid') AS valid, bool_or(final) AS final
        FROM attempts WHERE run = ? AND cached IS NOT true AND url NOT LIKE '%/robots.txt'
        AND (run, url) NOT IN (
            SELECT (run, detail ->> 'url') FROM events WHERE kind = 'paging_probed'
        ) GROUP BY ALL
    )
    SELECT family, CASE WHEN valid THEN 'valid' ELSE outcome END AS outcome, count(*) AS pages,
           mode(reason) AS reason, max(strategy) AS strategy, min(url, ?) AS urls
    FROM last WHERE final OR ? GROUP BY ALL ORDER BY family, pages DESC, outcome
"""
# A resumed run asks for its sitemaps again, so only a failure after the last attempt counts.
UNREAD_SITEMAPS = """
    SELECT family, detail ->> 'url' AS address, arg_max(reason, time) AS reason FROM events e
    WHERE run = ? AND kind = 'sitemap_unread' AND NOT EXISTS (
        FROM attempts a WHERE a.run = e.run AND a.url = (e.detail ->> 'url') AND a.time > e.time
    ) GROUP BY ALL ORDER BY address
"""
Ending = dict[str, Any]  # the pages of a family that ended with one outcome


def unretrieved(project: Project, run: Run, limits: Thresholds) -> Iterator[Alarm]:
    families: dict[str, list[Ending]] = defaultdict(list)
    gave_up = run.state == "unreachable"
    for row in Ledger(project.state).spool(ENDINGS, run.run, EXAMPLE_URLS, gave_up):
        families[row["family"]].append(row)
    for name, endings in families.items():
        pages = Counter({ending["outcome"]: ending["pages"] for ending in endings})
        failed = [ending for ending in endings if _is_a_failure(ending, run, pages["valid"])]
        count = sum(ending["pages"] for ending in failed)
        if count > limits.unretrieved_share * pages.total():
            rule, verb = "unretrieved", "gave up on"
        elif pages["unknown"] > max(ODD_FAILURES, limits.failing_share * pages.total()):
            rule, verb = "unexplained", "no known pattern explains the failure of"
            count = pages["unknown"]
            failed = [ending for ending in failed if ending["outcome"] == "unknown"]
        else:
            continue
        cause = f"{failed[0]['outcome']}: {failed[0]['reason']}"
        detail = f"{verb} {count} of {pages.total()} pages ({cause})"
        urls = [url for ending in failed for url in ending["urls"]][:EXAMPLE_URLS]
        yield retrieval_alarm(Family(project, run.site, name), rule, detail, urls)


def unread_sitemaps(project: Project, run: Run) -> Iterator[Alarm]:
    """Report even one, since it may list thousands of pages."""
    if unread := Ledger(project.state).query(UNREAD_SITEMAPS, run.run):
        first, urls = unread[0], [row["address"] for row in unread[:EXAMPLE_URLS]]
        detail = f"{len(unread)} of the sitemaps could not be read ({first['reason']})"
        family = Family(project, run.site, first["family"])
        yield retrieval_alarm(family, "unretrieved", detail, urls)


def retrieval_alarm(family: Family, rule: str, detail: str, urls: list[str]) -> Alarm:
    return Alarm(
        kind="strategy",
        family=family.name,
        target=RETRIEVAL,
        rule=rule,
        detail=detail,
        urls=urls,
        version=family.strategies.rollout().stable,
    )


def _is_a_failure(ending: Ending, run: Run, valid: int) -> bool:
    """Tell whether pages failed. Missing ones count only if a whole site, API or family is."""
    if ending["outcome"] == "not_found":
        is_diverted = ending["reason"].startswith("redirected") and ending["pages"] > DIVERTED
        is_all = run.pages == 0 or ((ending["strategy"] > 0 or is_diverted) and not valid)
        return is_all and not (run.pages == 0 and run.is_empty_window)
    return bool(ending["outcome"] != "valid")
