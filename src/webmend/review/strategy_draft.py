"""Turn a strategy case into a draft, with a report of what failed and what was tried."""

import json
from collections.abc import Iterator
from difflib import ndiff

import yaml

from webmend.crawl.fetcher import Fetched
from webmend.errors import UsageError
from webmend.history.cases import Case
from webmend.project import Project, yamlfile
from webmend.project.site import target_of
from webmend.project.strategy import Strategy
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import StrategyTrial
from webmend.repair.strategy.investigation import (
    StrategyResult,
    gate_for,
    investigate,
    open_cases_behind,
)
from webmend.repair.strategy.model import configuration, packet
from webmend.repair.submission import Submission
from webmend.review.drafts import Draft, NoChange, canary_files, next_version
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.selector_draft import selector_files
from webmend.review.selector_report import selector_changes, what_broke
from webmend.secrets import scrub_text, scrub_url

PASSED = "the pages that failed are valid again, so nothing needs to change"
UNPROVEN = "a strategy retrieves the pages, but no healthy crawl or fixture confirms the values"
ARTIFACT_CHARACTERS = 1200


def draft_strategy(
    project: Project, case: Case, candidate: Submission | None = None
) -> Draft | NoChange:
    """Ask the skills and the proposers, or take a candidate. All pass the same replay."""
    if why := _why_no_strategy(project, case):
        return NoChange(why, document(f"**A person is needed:** {prose(why)}.", what_broke(case)))
    evidence = StrategyEvidence.of(project, case)
    result = investigate(evidence, candidate)
    if result.has_passed:
        return NoChange(
            PASSED, strategy_report(evidence, result, f"**Resolved:** {PASSED}."), "resolved"
        )
    if not (winner := result.winner):
        return _no_change(evidence, result)
    if evidence.current and not (evidence.known_good or (candidate and candidate.is_a_persons)):
        report = strategy_report(evidence, result, f"**A person is needed:** {UNPROVEN}.")
        return NoChange(UNPROVEN, report, partial=winner.hypothesis.strategy)
    open_cases_behind(project, case)
    return _draft(evidence, result, winner)


def strategy_packet(project: Project, case: Case) -> str:
    if why := _why_no_strategy(project, case):
        raise UsageError(why, f"see `webmend review show {case.id}`")
    with gate_for(StrategyEvidence.of(project, case)) as gate:
        return packet(gate, project.policy().model.page_characters)


def _why_no_strategy(project: Project, case: Case) -> str:
    if case.site not in project.site_names():
        return "its requests are made by a spider of its own, which no strategy can change"
    if case.family not in project.site(case.site).families:
        return "these pages belong to no family of the site file, so they can have no strategy"
    return ""


def _no_change(evidence: StrategyEvidence, result: StrategyResult) -> NoChange:
    last = result.trials[-1].fault if result.trials else ""
    failed = f"no strategy passed; the last: {last}" if last else ""
    reason = result.postponed or result.stopped or failed
    reason = reason or f"the pages still fail ({evidence.outcome}), and no setting helps"
    opening = "**It will be tried again:**" if result.postponed else "**A person is needed:**"
    report = strategy_report(evidence, result, f"{opening} {prose(reason)}.")
    return NoChange(reason, report, "open" if result.postponed else "needs_person")


def _draft(evidence: StrategyEvidence, result: StrategyResult, winner: StrategyTrial) -> Draft:
    family, case, read = evidence.family, evidence.case, winner.read
    files = canary_files(family, case, winner.hypothesis.strategy)
    versions = {"strategy": next_version(family, "strategy")}
    if read.evidence and read.extractor:
        files |= selector_files(family, case, read.evidence, read.extractor)
        versions["selectors"] = next_version(family, "selectors")
    verdict = f"**Every check passed:** {prose(winner.hypothesis.idea)}."
    return Draft(
        title=f"Repair {family}: retrieval{' and selectors' if read.evidence else ''}",
        report=strategy_report(evidence, result, verdict),
        files=files,
        versions=versions,
    )


def strategy_report(evidence: StrategyEvidence, result: StrategyResult, verdict: str) -> str:
    report = document(
        verdict,
        what_broke(evidence.case),
        *(_change(evidence, result.winner) if result.winner else ()),
        _refused(evidence, result),
        _history(evidence),
        *_artifacts(evidence),
        "## Engines",
        block(yaml.safe_dump(configuration(evidence), sort_keys=False), "yaml"),
    )
    return scrub_text(report)


def _change(evidence: StrategyEvidence, winner: StrategyTrial) -> Iterator[str]:
    hypothesis, read = winner.hypothesis, winner.read
    old, new = (_lines(s) for s in (evidence.strategy, hypothesis.strategy))
    diff = [line for line in ndiff(old, new) if not line.startswith("?")]
    yield f"## The strategy\n\nProposer: {prose(hypothesis.proposer)}."
    yield block("\n".join(diff), "diff")
    yield from _limits(evidence, winner)
    yield "## Replayed on the live site"
    known = {example.page.url for example in evidence.known_good}
    rows = [
        [
            code(target_of(url), 60) + (" (known-good)" if url in known else ""),
            fetched.outcome,
            ", ".join(f"{code(a.engine)} {a.seconds:.1f} s" for a in fetched.attempts),
            _extracted(winner, fetched),
        ]
        for url, fetched in winner.fetched.items()
    ]
    yield table(["Page", "Outcome", "Engine", "Read"], rows)
    if read.evidence and read.repair_result:
        yield "The pages no longer fit the selectors, so the change includes a new version."
        yield selector_changes(read.evidence, read.repair_result)
    elif read.extractor:
        yield "The selectors stay as they are, and pass every check on these pages."
        yield "\n".join(f"- Note: {prose(note)}" for note in read.notes)


def _lines(strategy: Strategy) -> list[str]:
    return yamlfile.dump(strategy).decode().splitlines()


def _limits(evidence: StrategyEvidence, winner: StrategyTrial) -> Iterator[str]:
    used = {a.engine for fetched in winner.fetched.values() for a in fetched.attempts}
    for name, engine in evidence.site.engines.items():
        if name in used and engine.budget is not None:
            limit = f"its budget is {engine.budget} pages a crawl"
            yield f"A page costs {engine.cost:g} plain ones with {code(name)}, and {limit}."
    if evidence.needs_a_crawl:
        yield "The failure shows only in a whole crawl, so the canary is its real test."


def _extracted(winner: StrategyTrial, fetched: Fetched) -> str:
    if not (winner.read.extractor and fetched.page and fetched.outcome == "valid"):
        return ""
    found = winner.read.extractor(fetched.page.scrubbed())
    first = [code(json.dumps(r.plain(), ensure_ascii=False), 200) for r in found.records[:1]]
    more = [f"and {len(found.records) - 1} more"] if len(found.records) > 1 else []
    links = [
        f"{len(urls)} link{'s' * (len(urls) != 1)} as {code(name)}"
        for name, urls in found.links.items()
    ]
    return ", ".join([*first, *more, *links])


def _refused(evidence: StrategyEvidence, result: StrategyResult) -> str:
    def actions(trial: StrategyTrial) -> str:
        strategy = trial.hypothesis.strategy
        given = strategy.model_dump_json(by_alias=True, exclude_defaults=True)
        return "" if strategy == evidence.strategy else code(given)

    rows = [
        [prose(t.hypothesis.proposer), prose(t.hypothesis.idea, 160), actions(t), prose(t.fault)]
        for t in result.trials
        if not t.passed
    ]
    header = ["Proposer", "Hypothesis", "Action", "Why"]
    return "## Tried and refused\n\n" + table(header, rows) if rows else ""


def _history(evidence: StrategyEvidence) -> str:
    rows = [
        [
            f"{row['started']:%Y-%m-%d %H:%M}",
            code(row["engine"]) + (f" with v{row['strategy']}" if row["strategy"] else ""),
            str(row["attempts"]),
            prose(f"{row['outcome']}: {row['reason']}", 160),
        ]
        for row in evidence.history
    ]
    return (
        "## History\n\n" + table(["Crawl", "Engine", "Attempts", "Outcome"], rows) if rows else ""
    )


def _artifacts(evidence: StrategyEvidence) -> Iterator[str]:
    shown = [attempt for attempt in evidence.artifacts if attempt.body]
    yield "## What came back" if shown else ""
    for attempt in shown:
        yield f"{code(attempt.engine)} on {code(scrub_url(attempt.url))}, status {attempt.status}:"
        yield block((attempt.body or "")[:ARTIFACT_CHARACTERS], "html")
