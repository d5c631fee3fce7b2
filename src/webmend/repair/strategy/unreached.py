"""Families that a crawl never reached, because the pages that lead to them failed."""

from webmend.crawl.fetcher import Fetcher
from webmend.history.cases import Alarm, Case, Cases
from webmend.history.ledger import Ledger
from webmend.project import Family, Project
from webmend.repair.evidence import baseline_of
from webmend.repair.health.retrieval import RETRIEVAL
from webmend.repair.known_good import known_good

TRIED = 2


def open_cases_behind(project: Project, case: Case) -> None:
    """A wall that went up round a whole site is then mended in one round, not one a family."""
    run, cases = case.runs[-1], Cases(project.state)
    rows = Ledger(project.state).query("SELECT DISTINCT family FROM attempts WHERE run = ?", run)
    settled = {row["family"] for row in rows}
    settled |= {c.family for c in cases.all() if c.kind == "strategy" and run in c.runs}
    for name in project.site(case.site).families:
        if name not in settled and (
            alarm := _alarm(project, case.model_copy(update={"family": name}))
        ):
            cases.open("strategy", case.site, name, str(alarm), alarms=[alarm], runs=[run])


def _alarm(project: Project, case: Case) -> Alarm | None:
    family = Family(project, case.site, case.family)
    examples = known_good(family, baseline_of(project, case))
    if not (urls := list(dict.fromkeys(example.page.url for example in examples))):
        return None
    with Fetcher(project, case.site, trial=True) as fetcher:
        results = fetcher.fetch_all(urls[:TRIED])
    failed = [fetched for fetched in results if fetched.outcome != "not_found"]
    if not failed or any(fetched.outcome == "valid" for fetched in failed):
        return None
    cause = f"{failed[0].outcome}: {failed[0].reason}"
    return Alarm(
        kind="strategy",
        family=family.name,
        target=RETRIEVAL,
        rule="unreached",
        detail=f"the crawl never reached it, and its known-good pages fail too ({cause})",
        urls=urls,
        version=family.strategies.rollout().stable,
    )
