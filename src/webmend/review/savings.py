"""Offer a cheaper way to retrieve a healthy site's pages, as a change like any other."""

from contextlib import suppress
from dataclasses import replace

from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Family, Project
from webmend.repair.diagnosis.browser_use import browser_pages
from webmend.repair.diagnosis.savings import find_saving
from webmend.repair.diagnosis.search import SiteDiagnosis
from webmend.repair.health import judge, latest_run
from webmend.review.changes import offer
from webmend.review.drafts import Draft
from webmend.review.following import committed
from webmend.review.strategy_draft import draft_of


def offer_savings(project: Project, site: str) -> list[Case]:
    """Return the cases that were opened. A search that finds nothing opens none."""
    cases, run, offered = Cases(project.state), latest_run(project, site), []
    if not (run and site in project.site_names() and judge(project, run).baseline):
        return []
    # A machine may lack the repository or the site's secrets, and a saving is not worth an error.
    with suppress(UsageError), lock(project.state, f"savings-{site}"):
        for name, pages in browser_pages(project, site, run.run).items():
            own = [case for case in cases.all() if (case.site, case.family) == (site, name)]
            is_outdated = any(case.updated > run.started and case.versions for case in own)
            rollouts = committed(Family(project, site, name))
            is_busy = any(case.state != "resolved" for case in own)
            if is_outdated or is_busy or any(r.canary for r in rollouts.values()):
                continue
            facts = {"runs": [run.run], "is_a_saving": True}
            refused = [past for case in own if case.is_a_saving for past in case.turned_down]
            unopened = Case(id=site, kind="strategy", site=site, family=name, turned_down=refused)
            if found := find_saving(project, unopened.model_copy(update=facts)):
                reason = f"a browser fetched {pages} pages that need none"
                offered.append(_offer(found, cases.open("strategy", site, name, reason, **facts)))
    return offered


def end_declined_savings(project: Project, site: str) -> None:
    """Nothing is broken, so a saving that was rejected or rolled back leaves nothing to do."""
    cases = Cases(project.state)
    for case in cases.live():
        if case.site == site and case.is_a_saving and case.state not in ("in_review", "approved"):
            cases.move(case, "resolved", case.reason)


def _offer(found: SiteDiagnosis, case: Case) -> Case:
    evidence = replace(found.own.evidence, case=case)
    draft = draft_of(replace(found, findings=[replace(found.own, evidence=evidence)]))
    project = evidence.family.project
    if isinstance(draft, Draft):
        return offer(project, case, draft)
    return Cases(project.state).move(case, "resolved", draft.reason)
