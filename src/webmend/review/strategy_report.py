"""The evidence report of a strategy case: what failed, what was tried, and what came back."""

import json
from collections.abc import Iterator
from difflib import ndiff

import yaml

from webmend.crawl.fetcher import Fetched
from webmend.project import yamlfile
from webmend.project.site import target_of
from webmend.project.strategy import Strategy
from webmend.repair.strategy.evidence import StrategyEvidence
from webmend.repair.strategy.gate import StrategyTrial
from webmend.repair.strategy.investigation import StrategyResult
from webmend.repair.strategy.model import configuration
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.selector_report import selector_changes, what_broke
from webmend.secrets import scrub_text, scrub_url

ARTIFACT_CHARACTERS = 1200


def strategy_report(evidence: StrategyEvidence, inquiry: StrategyResult, verdict: str) -> str:
    report = document(
        verdict,
        what_broke(evidence.case),
        *(_change(evidence, inquiry.winner) if inquiry.winner else ()),
        _refused(evidence, inquiry),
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
            _yield(winner, fetched),
        ]
        for url, fetched in winner.fetched.items()
    ]
    yield table(["Page", "Outcome", "Engine", "Read"], rows)
    if read.evidence and read.repair_result:
        yield "The pages are no longer what the selectors knew, so a new version goes out with it."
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


def _yield(winner: StrategyTrial, fetched: Fetched) -> str:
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


def _refused(evidence: StrategyEvidence, inquiry: StrategyResult) -> str:
    def actions(trial: StrategyTrial) -> str:
        strategy = trial.hypothesis.strategy
        given = strategy.model_dump_json(by_alias=True, exclude_defaults=True)
        return "" if strategy == evidence.strategy else code(given)

    rows = [
        [prose(t.hypothesis.proposer), prose(t.hypothesis.idea, 160), actions(t), prose(t.fault)]
        for t in inquiry.trials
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
