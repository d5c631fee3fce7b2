"""This module answers a watched callback's case with selectors to paste; it edits no Python."""

import json
import re
from dataclasses import replace

from parsel import css2xpath

from webmend.extract import Extractor
from webmend.extract.results import CALLBACK, FOLLOW, ROWS
from webmend.history.cases import Case, State
from webmend.page import Page
from webmend.page.words import literal
from webmend.project import Project
from webmend.project.selectors import Layout, Selector
from webmend.repair.evidence import gather
from webmend.repair.gate.reading import selectors_of
from webmend.repair.manual import judge_file
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence, RepairResult
from webmend.repair.submission import Submission
from webmend.review.drafts import NoChange
from webmend.review.markdown import block, code, document, prose, table
from webmend.review.selector_report import what_broke

SHOWN_PAGES = 4
ROUTING = (
    "if a browser gets these pages (`webmend fetch URL` tells), set WEBMEND_ROUTING = True, "
    "with a WEBMEND_BROWSER_BUDGET that covers them"
)
COMPUTED = "no selector gave the values of the healthy crawls, so it may be computed in Python"
IS_TEXT = re.compile(r"^[\w-]+\(|(?:/@[\w:-]+|/text\(\))(?:\[[^\]]*\])?\)?(?:\[\d+\])?$")


def advise(project: Project, case: Case, candidate: Submission | None = None) -> NoChange:
    if case.kind != "selectors":
        reason = f"{case.alarms[0]}; {ROUTING}"
        return NoChange(reason, document(what_broke(case), _examples(case)))
    evidence = gather(project, case)
    if not (evidence.targets and evidence.changed):
        why = COMPUTED if evidence.known_good else "there is no healthy crawl to learn from"
        reason = f"{'; '.join(map(str, case.alarms))}; no selector to offer: {why}"
        return NoChange(reason, document(what_broke(case), _examples(case)))
    if candidate:
        result = judge_file(evidence, project.policy(), candidate)
    else:
        proposers = build_proposers(project.policy().proposers, project, case.id)
        result = mend(evidence, proposers, one_layout=True)  # A callback has no guards.
    return _advice(case, evidence, result)


def _advice(case: Case, evidence: RepairEvidence, result: RepairResult) -> NoChange:
    """Report the selectors to paste, including inferred ones that survived the redesign."""
    extractor = replace(evidence.current, selectors=result.candidate or evidence.current.selectors)
    layout = extractor.selectors.layouts[extractor.layout_index(evidence.changed[0]) or 0]
    # A callback that gives no item may have lost more fields than the alarms could name.
    is_silent = not {CALLBACK, ROWS}.isdisjoint(case.targets)
    found = {
        target: selector
        for target, selector in selectors_of(layout).items()
        if target in (*evidence.targets, *(result.fixes if is_silent else ()))
        and target not in result.verdict.faults
        and target not in (result.unrepaired if target in result.fixes else ())
        and any(_shown(extractor, page, target) for page in evidence.changed)
    }
    left = {
        target: result.unrepaired.get(target, COMPUTED)
        for target in case.targets
        if target not in found and not target.startswith(":")
    }
    lines = [f"paste this selector for {t.lstrip(':')}: {s}" for t, s in found.items()]
    lines += [f"no selector for {target}: {why}" for target, why in left.items()]
    report = document(
        what_broke(case),
        _examples(case),
        *(["## Selectors to paste"] if found else []),
        *(_section(t, s, layout, extractor, evidence.changed) for t, s in found.items()),
        *(["## Not found"] if left else []),
        "\n".join(f"- {code(target)}: {prose(why)}" for target, why in left.items()),
    )
    state: State = "open" if result.postponed and left else "needs_person"
    return NoChange("; ".join(lines) or str(case.alarms[0]), report, state)


def _examples(case: Case) -> str:
    urls = list(dict.fromkeys(url for alarm in case.alarms for url in alarm.urls))
    return f"Example pages: {', '.join(map(code, urls[:SHOWN_PAGES]))}."


def _section(
    target: str, selector: Selector, layout: Layout, extractor: Extractor, pages: list[Page]
) -> str:
    field = extractor.schema.fields.get(target)
    if target == ROWS:
        python = f"for row in {rows_recipe(selector)}:"
    else:
        start = "row" if field and layout.rows else "response"
        python = recipe(selector, many=not field or field.many, start=start)
    shown = {page.url: _shown(extractor, page, target) for page in pages}
    rows = [[code(url), code(value)] for url, value in shown.items() if value]
    return document(
        f"### {code(target.lstrip(':'))}",
        block(str(selector)),
        f"In the callback{f', to be multiplied by {selector.scale}' if selector.scale else ''}:",
        block(python, "python"),
        table(["Page", "The value in what it selects"], rows[:SHOWN_PAGES]),
    ).strip()


def _shown(extractor: Extractor, page: Page, target: str) -> str:
    extraction = extractor(page)
    if target == ROWS:
        return f"{len(extraction.records)} rows" if extraction.records else ""
    if target.startswith(FOLLOW):
        return ", ".join(extraction.links.get(target.removeprefix(FOLLOW), []))
    values = (record.plain()[target] for record in extraction.records)
    return ", ".join(str(value) for value in values if value is not None)


def recipe(selector: Selector, *, many: bool, start: str = "response") -> str:
    """Return a Python expression that gives the selector's text, or a list of texts."""
    if selector.json_:
        holder = f".xpath({_quoted(f'string({selector.in_})')})" if selector.in_ else ""
        found = f"{start}{holder}.jmespath({_quoted(selector.json_)})"
    else:
        xpath = css2xpath(selector.css) if selector.css else selector.xpath or "."
        if selector.column:
            head = f"(ancestor::table[1]//tr/*[normalize-space()={literal(selector.column)}])[1]"
            cell = f"*[{head} and position()=count({head}/preceding-sibling::*)+1]"
            start += f".xpath({_quoted(cell)})"
        found = f"{start}.xpath({_quoted(xpath)})"
        found += "" if IS_TEXT.search(xpath) else '.xpath("normalize-space()")'
    if selector.regex:
        return f"{found}.{'re' if many else 're_first'}({_quoted(selector.regex)})"
    return f"{found}.{'getall' if many else 'get'}()"


def rows_recipe(selector: Selector) -> str:
    if selector.json_:
        return recipe(selector, many=True).removesuffix(".getall()")
    method = "css" if selector.css else "xpath"
    return f"response.{method}({_quoted(selector.css or selector.xpath)})"


def _quoted(text: str | None) -> str:
    return json.dumps(text, ensure_ascii=False)
