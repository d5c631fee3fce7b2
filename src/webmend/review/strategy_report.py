"""Report a diagnosis: its cause, what changes for each family, and what was ruled out."""

import json
from collections.abc import Iterator

import yaml

from webmend.crawl.fetcher import Fetched
from webmend.project import yamlfile
from webmend.project.addresses import Addresses
from webmend.project.site import target_of
from webmend.project.strategy import Strategy
from webmend.repair.diagnosis.search import FamilyDiagnosis, SiteDiagnosis
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import IN_PLACE, StrategyTrial
from webmend.repair.strategy.investigation import StrategyResult
from webmend.repair.strategy.model import BY_HAND, configuration
from webmend.review.markdown import block, code, diff_lines, document, prose, table
from webmend.review.selector_report import selector_changes, what_broke
from webmend.secrets import scrub_text, scrub_url

ARTIFACT_CHARACTERS = 1200


def cause_of(diagnosis: SiteDiagnosis) -> str:
    """Say in one sentence what the site has changed, without its capital and its full stop."""
    old, new = Addresses.of(diagnosis.own.evidence.site), Addresses.of(diagnosis.site)
    ideas = {
        one.evidence.family.name: one.result.winner.hypothesis.idea
        for one in diagnosis.findings
        if one.result.winner and (one.has_strategy or one.has_selectors or one is diagnosis.own)
    }
    causes = [idea for idea in ideas.values() if idea not in (IN_PLACE, BY_HAND)]
    moved = [name for name in new.patterns if new.patterns[name] != old.patterns[name]]
    own = diagnosis.own.evidence.family.name
    if new.start_urls != old.start_urls:  # The cause has said so, or a person has.
        moved = [name for name in moved if name != own]
    # A list's selectors change along with the addresses of its links, which is no redesign.
    excused = [own] if old != new or not diagnosis.own.has_selectors else []
    redesigned = [name for name, idea in ideas.items() if idea == IN_PLACE and name not in excused]
    for names, what in ((moved, "addresses"), (redesigned, "markup")):
        causes += [f"the {' and '.join(names)} pages have new {what}"] if names else []
    return ", and ".join(dict.fromkeys(causes)) or "a change written by hand reaches the records"


def strategy_report(diagnosis: SiteDiagnosis, verdict: str) -> str:
    evidence = diagnosis.own.evidence
    report = document(
        verdict,
        what_broke(evidence.case) if evidence.case.alarms else "",
        _addresses(diagnosis),
        *(part for finding in diagnosis.findings for part in _change(finding)),
        *map(ruled_out, diagnosis.findings),
        _history(evidence),
        *_artifacts(evidence),
        "## Engines",
        block(yaml.safe_dump(configuration(evidence), sort_keys=False), "yaml"),
    )
    return scrub_text(report)


def reached(trial: StrategyTrial | None) -> str:
    if not (trial and trial.reach and trial.reach.pages):
        return ""
    return (
        f"From {code(target_of(trial.reach.pages[0].url))} on the live site, {prose(trial.reach)}."
    )


def ruled_out(finding: FamilyDiagnosis) -> str:
    found = "\n".join(f"- {prose(one[0].upper() + one[1:])}." for one in finding.result.ruled_out)
    parts = [part for part in (found, _refused(finding.evidence, finding.result)) if part]
    heading = f"## Ruled out for {code(finding.evidence.family.name)}"
    return scrub_text("\n\n".join([heading, *parts])) if parts else ""


def _addresses(diagnosis: SiteDiagnosis) -> str:
    old, new = (
        [f"start_urls: {', '.join(one.start_urls)}", *map(": ".join, one.patterns.items())]
        for one in map(Addresses.of, (diagnosis.own.evidence.site, diagnosis.site))
    )
    return f"## The site file\n\n{_diff(old, new)}" if old != new else ""


def _diff(old: list[str], new: list[str]) -> str:
    return block("\n".join(diff_lines(old, new)), "diff")


def _change(finding: FamilyDiagnosis) -> Iterator[str]:
    evidence, winner = finding.evidence, finding.result.winner
    if not winner:
        return
    hypothesis, read, name = winner.hypothesis, winner.read, code(evidence.family.name)
    if finding.has_strategy:
        yield f"## The strategy for {name}\n\nProposer: {prose(hypothesis.proposer)}."
        yield _diff(_lines(evidence.strategy), _lines(hypothesis.strategy))
        yield from _limits(evidence, winner)
    yield f"## {name}, replayed on the live site"
    yield reached(winner)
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
    if not (winner.read.extractor and fetched.valid_page):
        return ""
    found = winner.read.extractor(fetched.valid_page.scrubbed())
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
    return table(header, rows) if rows else ""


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
