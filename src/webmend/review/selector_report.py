"""Write the evidence report of a selector case, for a reviewer to judge in two minutes."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from urllib.parse import urlsplit

from lxml import html

from webmend.extract import Extraction, Extractor
from webmend.extract.results import FOLLOW, LAYOUT, ROWS
from webmend.fieldtypes.values import plain
from webmend.history.cases import Case
from webmend.page import Node
from webmend.page.text import text_of
from webmend.project.selectors import MAX_LENGTH, Layout
from webmend.repair.results import Check, DesignRepair, Fix, RepairEvidence, RepairResult
from webmend.review.markdown import block, code, document, prose, table

SHOWN_PAGES, SHOWN_ROWS = 4, 4


def selector_report(case: Case, evidence: RepairEvidence, result: RepairResult) -> str:
    return document(
        _summary(evidence, result), selector_changes(evidence, result, what_broke(case))
    )


def selector_changes(evidence: RepairEvidence, result: RepairResult, cause: str = "") -> str:
    parts = [_waivers(evidence, result), *_fixes(evidence, result), cause, _unrepaired(result)]
    parts += [_checks(result), _refusals(result), _how_to_waive(result)]
    return document(*parts).strip()


def what_broke(case: Case) -> str:
    lines = [f"- {_name(a.target)}: {prose(a.detail)}" for a in case.alarms]
    began = case.broken_since or case.opened
    since = f"First seen {began:%Y-%m-%d %H:%M} UTC, in run {code(case.runs[0])}."
    return "\n\n".join(["## What broke", "\n".join(lines), since])


def _summary(evidence: RepairEvidence, result: RepairResult) -> str:
    repaired = ", ".join(map(_name, result.fixes))
    left = ", ".join(map(_name, result.unrepaired))
    if result.complete:
        waived = ", ".join(dict.fromkeys(_name(check.target) for check in result.verdict.waived))
        verdict = "**Every check passed**"
        if waived:
            verdict = f"**A check is waived for {waived}.** The others passed"
        verdict += f" with new selectors for {repaired}." if repaired else "."
    elif repaired:
        verdict = f"**A person is needed.** The partial candidate repairs {repaired}"
        verdict += f", but not {left}." if left else ", but fails the checks below."
    elif result.confirmed and not left and result.verdict.passed:
        verdict = "**A person is needed.** The selectors pass as they are."
    else:
        verdict = "**A person is needed.** No candidate passed."
    held = (
        f"The proposers never saw {result.held_back} of the changed pages: those were held back."
        if result.held_back
        else "No changed page was held back from the proposers, so none is an independent test."
    )
    pages = f"{len(evidence.changed)} changed and {len(evidence.known_good)} known-good pages"
    return f"{verdict} Replayed on {pages}. {held}"


def _fixes(evidence: RepairEvidence, result: RepairResult) -> Iterator[str]:
    if not result.candidate:
        return
    old, new = evidence.current, replace(evidence.current, selectors=result.candidate)
    if not result.designs:
        yield "## What moved"
        yield _layout_note(old, new)
        yield from _moved(evidence, new, DesignRepair(evidence.changed, result.fixes))
    for number, design in enumerate(result.designs, 1):
        layout = result.candidate.layouts[new.layout_index(design.pages[0]) or 0]
        yield f"## What moved in design {number} of {len(result.designs)}"
        guards = _guards(layout) or "that fit no other"
        yield f"Its layout reads the pages {guards}: {len(design.pages)} of the changed ones."
        yield from _moved(evidence, new, design)


def _moved(evidence: RepairEvidence, new: Extractor, design: DesignRepair) -> Iterator[str]:
    old = evidence.current
    known = [(e.page.url, old(e.page)) for e in evidence.known_good[:SHOWN_PAGES]]
    changed = [(page.url, old(page), new(page)) for page in design.pages]
    for target, fix in design.fixes.items():
        yield f"### {_name(target)}"
        yield f"{prose(fix.note)} (proposer: {fix.proposer})".lstrip()
        yield block(_diff(fix), "diff")
        rows = [
            [
                f"{_page(url)} (known-good)",
                _value(before, target),
                "the same",
                _source(before, target),
            ]
            for url, before in known
            if _source(before, target)
        ][:1]
        shown = [
            [_page(u), _value(b, target), _new_value(new, a, target), _source(a, target)]
            for u, b, a in changed
        ]
        # Also show one page that has no value for the target.
        rows += [*shown[:SHOWN_PAGES], *[row for row in shown[SHOWN_PAGES:] if not row[3]][:1]]
        yield table(["Page", "Old selector gives", "New version gives", "Source"], rows)
    yield _some_rows(max((after for _, _, after in changed), key=lambda one: len(one.records)))


def _some_rows(extraction: Extraction) -> str:
    """Show whole records from all over a listing, since its unchanged fields can be wrong too."""
    records = [record.plain() for record in extraction.records if record.row]
    if len(records) < 2:
        return ""
    places = sorted({n * (len(records) - 1) // (SHOWN_ROWS - 1) for n in range(SHOWN_ROWS)})
    rows = [
        [str(n + 1), *("nothing" if v is None else code(v, 60) for v in records[n].values())]
        for n in places
    ]
    return f"### Some of the rows\n\n{table(['Row', *map(_name, records[0])], rows)}"


def _waivers(evidence: RepairEvidence, result: RepairResult) -> str:
    """Show each waiver with the values that it lets through, since no check vouches for them."""
    if not result.candidate:
        return ""
    new = replace(evidence.current, selectors=result.candidate)
    earlier = [
        (waiver, layout.fields[waiver.field])
        for layout in evidence.current.selectors.layouts
        for waiver in layout.waivers
    ]
    rows = []
    for index, layout in enumerate(result.candidate.layouts):
        pages = (page for page in evidence.all_pages if new.layout_index(page) == index)
        read = list(map(new, islice(pages, SHOWN_PAGES))) if layout.waivers else []
        for waiver in layout.waivers:
            selector = layout.fields[waiver.field]
            age = "kept" if (waiver, selector) in earlier else "**new**"
            values = ", ".join(_value(extraction, waiver.field) for extraction in read)
            why = prose(waiver.reason, MAX_LENGTH)
            rows.append([_name(waiver.field), waiver.check, age, why, code(selector), values])
    heads = ["Field", "Check", "Waiver", "Reason", "Selector", "Reads"]
    return f"## Waivers\n\n{table(heads, rows)}" if rows else ""


def _how_to_waive(result: RepairResult) -> str:
    if not result.waiver:
        return ""
    advice = "Write a whole version with the selector, add this to its layout, and give the file to"
    return document(
        "## If a check is wrong",
        f"{advice} `webmend repair --candidate`.",
        block(result.waiver, "yaml"),
    ).strip()


def _layout_note(old: Extractor, new: Extractor) -> str:
    if len(new.selectors.layouts) <= len(old.selectors.layouts):
        return "The layout is repaired in place: its selectors fit the old pages and the new."
    guards = _guards(new.selectors.layouts[0])
    return f"A new layout reads the pages {guards}. The old one stays for the others."


def _guards(layout: Layout) -> str:
    guards = [
        *([f"that match {code(layout.when)}"] if layout.when else []),
        *([f"fetched since {layout.since:%Y-%m-%d %H:%M:%S %Z}"] if layout.since else []),
    ]
    return " and ".join(guards)


def _diff(fix: Fix) -> str:
    old = [f"- {fix.old}"] if fix.old else []
    return "\n".join(" ".join(line.split()) for line in [*old, f"+ {fix.new}"])


def _name(target: str) -> str:
    return code(target.lstrip(":"))


def _page(url: str) -> str:
    parts = urlsplit(url)
    return code(parts.path + (f"?{parts.query}" if parts.query else ""), 60)


def _value(extraction: Extraction, target: str) -> str:
    if target == LAYOUT:
        return f"{len(extraction.passed())} of {len(extraction.records)} records pass"
    if target == ROWS:
        return f"{len(extraction.records)} rows"
    if target.startswith(FOLLOW):
        links = extraction.links.get(target.removeprefix(FOLLOW), [])
        return f"{len(links)} links, first {_page(links[0])}" if links else "no links"
    values = [record.values[target] for record in extraction.records if target in record.values]
    if not values:
        return "nothing"
    value = next((value for value in values if value.value is not None), values[0])
    if value.value is None:
        return f"nothing: {prose(value.reason, 100)}" if value.nodes else "nothing"
    if isinstance(value.value, list):
        return f"{len(value.value)} values, first {_one(plain(value.value[0]), 60)}"
    return _one(plain(value.value), 80)


def _one(value: object, longest: int) -> str:
    """Show each field of a nested record, since the one that broke may be the last."""
    if not isinstance(value, dict):
        return code(value, longest)
    shown = ((name, "nothing" if own is None else _one(own, 40)) for name, own in value.items())
    return ", ".join(f"{prose(name)}: {own}" for name, own in shown)


def _new_value(extractor: Extractor, extraction: Extraction, target: str) -> str:
    """Give the value or, where a page rightly has none, the reason."""
    field, shown = extractor.schema.fields.get(target), _value(extraction, target)
    if shown != "nothing" or not field or not extraction.records:
        return shown
    record = extraction.records[0]
    if not field.required:
        return f"nothing: the page has no {_name(target)}, which is optional"
    if field.required is True or field.required_in(record.typed()):
        return shown
    excuses = (record.values[name] for name in field.required.unless)
    said = (text_of(v.nodes[0]) if v.nodes else plain(v.value) for v in excuses)
    return f"nothing: {prose(', '.join(map(str, said)), 80)}, so no {_name(target)} is expected"


def _source(extraction: Extraction, target: str) -> str:
    values = (record.values.get(target) for record in extraction.records)
    node = next((v.nodes[0] for v in values if v and v.value is not None and v.nodes), None)
    return code(_markup(node), 140) if node else ""


def _markup(node: Node) -> str:
    # A mapped text has data too, but stands in an element that visitors see.
    is_mapped = node.element is not None and node.element.tag != "script" and not node.attribute
    if node.data is not None and not is_mapped:
        return f"JSON: {node.text}"
    if node.element is None:
        return node.text or ""
    return html.tostring(node.element, encoding="unicode", with_tail=False)


def _unrepaired(result: RepairResult) -> str:
    lines = [f"- {_name(target)}: {prose(why)}" for target, why in result.unrepaired.items()]
    return "## Not repaired\n\n" + "\n".join(lines) if lines else ""


def _checks(result: RepairResult) -> str:
    verdict = result.verdict
    shown = [c for c in verdict.checks if c.target in result.fixes or c.waived or not c.passed]
    rows = [[_name(c.target), c.name, _outcome(c), prose(c.detail)] for c in shown]
    others = sorted({c.target for c in verdict.checks} - {c.target for c in shown})
    return document(
        "## Checks" if verdict.checks else "",
        table(["Target", "Check", "Result", "Detail"], rows) if rows else "",
        f"Unchanged, and every check passed: {', '.join(map(_name, others))}." if others else "",
        "\n".join(f"- Note: {prose(warning)}" for warning in verdict.warnings),
    ).strip()


def _outcome(check: Check) -> str:
    return "**waived**" if check.waived else "passed" if check.passed else "**failed**"


def _refusals(result: RepairResult) -> str:
    rows = [[_name(r.target), code(r.selector), prose(r.reason)] for r in result.refusals]
    return "## Tried and refused\n\n" + table(["Target", "Selector", "Why"], rows) if rows else ""
