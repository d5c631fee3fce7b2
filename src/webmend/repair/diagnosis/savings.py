"""This module looks for a way to do without the browser, for a family whose crawls are healthy."""

from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any

from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, now
from webmend.project import Project
from webmend.project.engines import Browsing
from webmend.project.strategy import Strategy
from webmend.repair.diagnosis.search import FamilyDiagnosis, SiteDiagnosis
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.reach.known import FormerSite, differing, identity_of
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import StrategyGate, StrategyStopError, StrategyTrial
from webmend.repair.strategy.investigation import StrategyResult, visitor_for
from webmend.repair.strategy.probes import own_api
from webmend.skills import BudgetError

OVER_HTTP, IN_BROWSER = "probed_over_http", "probed_in_browser"
BROWSER_PROBE_EVERY = timedelta(days=7)


def find_saving(project: Project, case: Case) -> SiteDiagnosis | None:
    """Try plain HTTP once for each crawl. Looking for an API takes a browser, so that is rarer."""
    known, ledger = FormerSite(project, case), Ledger(project.state)
    where = "kind IN (?, ?) AND site = ? AND family = ?"
    earlier = ledger.rows(Event, where, OVER_HTTP, IN_BROWSER, case.site, case.family)
    urls = list(known[case.family].now.visits)
    if not urls or any(event.run == case.runs[-1] for event in earlier):
        return None
    evidence = StrategyEvidence.for_pages(known, case.family, urls)
    if not (evidence.current and evidence.known_good):
        return None
    recent = (event for event in earlier if now() - event.time < BROWSER_PROBE_EVERY)
    with_browser = all(event.kind != IN_BROWSER for event in recent)
    with visitor_for(project, case.site) as visitor:
        gate = StrategyGate(evidence, visitor, [BuiltinProposer()], urls[0], evidence.site)
        gate.further_check = partial(_difference, gate)
        with suppress(StrategyStopError, BudgetError):
            with_browser &= not _without_a_browser(gate)
            if with_browser:
                base = gate.sending_only
                own_api(gate, base, gate.look(gate.in_browser(evidence.strategy)))
    reason = gate.winner.hypothesis.idea if gate.winner else "the pages still need a browser"
    facts: dict[str, Any] = {"site": case.site, "family": case.family, "run": case.runs[-1]}
    ledger.add(Event(kind=IN_BROWSER if with_browser else OVER_HTTP, reason=reason, **facts))
    finding = FamilyDiagnosis(evidence, StrategyResult.of(gate))
    return SiteDiagnosis(evidence.site, [finding]) if gate.winner else None


def _without_a_browser(gate: StrategyGate) -> bool:
    """Drop what pins the browser. Where nothing does, the router finds its way back by itself."""
    old = gate.evidence.strategy
    plain = Strategy(**old.model_dump(exclude={*Browsing.model_fields, "engines"}, by_alias=True))
    seen = gate.look(gate.over_http(plain))
    if plain == old or not seen.valid_page:
        return False
    return gate.try_builtin("the server's own HTML holds the records again", plain).passed


def _difference(gate: StrategyGate, trial: StrategyTrial) -> str:
    """Nothing is broken, so the cheaper way must give just what the healthy crawl got."""
    healthy, extractor, reach = gate.expected.own, trial.read.extractor, trial.reach
    pages = {url: one.page for url, one in trial.fetched.items() if one.page}
    for url, fetched in trial.fetched.items():
        if any(one.engine in gate.site.browsers for one in fetched.attempts):
            return f"{url} still needs the browser"
    if not extractor:
        return ""
    # What one page gave after scrolling may now be spread over the pages of the walk.
    read = [extractor(page) for page in (*pages.values(), *(reach.pages if reach else ()))]
    records = (record.plain() for one in read for record in one.records)
    found = {identity_of(extractor.schema, record): record for record in records}
    links = {link for one in read for urls in one.links.values() for link in urls}
    for url in pages:
        for record in healthy.records.get(url, ()):
            if names := differing(extractor.schema, record.values, found.get(record.identity, {})):
                return f"{url} gives another {names[0]} than in the crawl"
        if lacking := set(gate.expected.site.links_from(url, healthy.family.name)) - links:
            return f"{url} no longer leads to {min(lacking)}"
    return ""
