"""The scout's report says what was found and how it was tested, or what is still needed."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from webmend.extract import Extractor
from webmend.project import yamlfile
from webmend.project.selectors import Layout, Selector
from webmend.review.markdown import block, code, document, prose, table
from webmend.scout.investigation import Investigation, StepLog, Unfinished
from webmend.scout.paths.plan import FamilyPlan
from webmend.scout.settling import unselected
from webmend.scout.solution import Solution
from webmend.scout.source import CHEAPEST_FIRST
from webmend.scout.trial import TrialCrawl
from webmend.secrets import scrub_text
from webmend.skills import Skill

SHOWN_RECORDS = 5


def findings(
    investigation: Investigation, solutions: Mapping[str, Solution], skill: Skill | None
) -> str:
    last, budget = [*solutions.values()][-1], investigation.visitor.budget
    sources = dict.fromkeys(CHEAPEST_FIRST[one.source.probe] for one in solutions.values())
    unseen = sum(
        len(last.trial.with_records[name] - {page.url for page in one.route.pages})
        for name, one in solutions.items()
    )
    summary = (
        f"The records come from {' and '.join(sources)}. {_extent(last.trial)} "
        f"Of its pages with records, {unseen} were not learnt from. "
        f"The scout ran {len(investigation.log.probes)} probes and asked for {budget.used} pages."
    )
    drafted = block(yamlfile.dump(investigation.schema).decode(), "yaml")
    notes = (note for name, one in solutions.items() for note in _caveats(investigation, name, one))
    return document(
        summary,
        _notes([*investigation.log.notes, *notes]),
        ""
        if investigation.assignment.schema
        else f"## The schema, as a model drafted it\n\n{drafted}",
        *(_records(name, last.trial.records[name]) for name in solutions),
        _families(last.site_draft.families),
        *(_checked(name, solution) for name, solution in solutions.items()),
        f"## Skill\n\nThe change records the approach in {code(f'skills/{skill.name}')}."
        if skill
        else "",
        _steps(investigation.log),
    )


def of_an_edited_draft(
    trial: TrialCrawl, extractors: Mapping[str, Extractor], notes: Sequence[str]
) -> str:
    rows = (
        [name, code(target), code(selector)]
        for name, extractor in extractors.items()
        for target, selector in _selectors(extractor.selectors.layouts[0]).items()
    )
    return document(
        f"A person finished the scout's draft. {_extent(trial)}",
        _notes(notes),
        *(_records(name, records) for name, records in trial.records.items() if records),
        f"## Selectors\n\n{table(['Family', 'Field', 'Selector'], rows)}",
    )


def account(
    reason: str, needs: str, log: StepLog, best: Unfinished | None = None, command: str = ""
) -> str:
    go_on = f"To go on from the draft, edit its files and run:\n\n{block(command, 'sh')}"
    return document(
        f"**No change is offered:** {prose(scrub_text(reason))}.",
        f"**The scout needs** {prose(needs)}.",
        go_on if command else "",
        _draft(best) if best else "",
        _families(best.site_draft.families) if best else "",
        _steps(log) if log.steps else "",
    )


def _extent(trial: TrialCrawl) -> str:
    run, extent = trial.run, "that ran to its end" if trial.is_whole else "of a part of the site"
    return (
        f"A trial crawl {extent} gave {run.records} records from {run.pages} pages, "
        f"and quarantined {run.quarantined}."
    )


def _notes(notes: Iterable[str]) -> str:
    return "\n".join(f"- **Note:** {prose(scrub_text(note))}" for note in dict.fromkeys(notes))


def _caveats(investigation: Investigation, name: str, solution: Solution) -> list[str]:
    source, route, records = solution.source, solution.route, solution.trial.records[name]
    repeated = len(records) - len({str(record) for record in records})
    absent, left_out = ", ".join(unselected(source)), " ".join(route.left_out[:5])
    key = source.extractor.schema.key
    given = investigation.assignment.families[name].schema or investigation.schema
    total = max((series.total or 0 for series in route.series), default=0)
    caveats = [
        (not source.known_good, "with no example, the fields were matched by their names alone"),
        (absent, f"no selector was found for {absent}"),
        (left_out, f"these stand among the records' links, and are left out: {left_out}"),
        (repeated and not key, f"{repeated} records came twice, and the schema has no key"),
        (key != given.key, f"some records came twice, so {' '.join(key)} is made the key"),
        (route.survey.cut_short, "only a sample was surveyed, so a kind of listing may be missing"),
        (not investigation.assignment.hops, "only the start page is read, as --hops 0 asks"),
        (route.is_one_list, "only the list at the start URL is read, with its further pages"),
        (route.starts[1:], "each listing's feed is a start, and a new one has to be added"),
        (total, f"the site's longest list states a total of {total}"),
    ]
    notes = [f"{field}: {note}" for field, note in source.notes.items()]
    return notes + [text for holds, text in caveats if holds]


def _records(name: str, records: Sequence[Mapping[str, Any]]) -> str:
    shown, names = records[:: max(1, len(records) // SHOWN_RECORDS)][:SHOWN_RECORDS], [*records[0]]
    rows = ([code("" if one[n] is None else one[n], 60) for n in names] for one in shown)
    return f"## Records of {code(name)}\n\n{table([code(n) for n in names], rows)}"


def _families(families: Sequence[FamilyPlan]) -> str:
    rows = (
        [
            plan.name,
            code(plan.match),
            code(plan.strategy.model_dump(exclude_defaults=True) or "") or "plain HTTP",
            ", ".join(f"{name}: {code(way)}" for name, way in _links(plan.layout).items()),
        ]
        for plan in families
    )
    return f"## Families\n\n{table(['Family', 'Addresses', 'Retrieval', 'Follows'], rows)}"


def _links(layout: Layout) -> dict[str, object]:
    paging = layout.paging and layout.paging.model_dump(exclude_defaults=True)
    return {**layout.follow, **({"paging": paging} if paging else {})}


def _selectors(layout: Layout) -> dict[str, Selector]:
    return ({"rows": layout.rows} if layout.rows else {}) | layout.fields


def _checked(name: str, solution: Solution) -> str:
    source, rows = solution.source, []
    for target, selector in _selectors(source.layout).items():
        passed = (c.name for c in solution.verdict.checks if c.target.lstrip(":") == target)
        rows.append([code(target), code(selector), ", ".join(passed)])
    listing = source.carried.selectors.layouts[0] if source.carried else Layout()
    rows += [[f"{code(t)} of the listing", code(s), ""] for t, s in _selectors(listing).items()]
    return f"## Selectors of {code(name)}\n\n{table(['Field', 'Selector', 'Passed'], rows)}"


def _draft(best: Unfinished) -> str:
    """Say of each field what its selector gives on the pages that were read."""
    source = best.route.source
    pages = best.route.pages or [example.page for example in source.examples]
    records = [(page, record) for page in pages for record in source.extractor(page).records]
    rows = [["`rows`", code(source.layout.rows), f"{len(records)} rows"]] * bool(source.layout.rows)
    for name in dict.fromkeys([*source.extractor.schema.fields, *source.faults]):
        values = [record.plain().get(name) for _, record in records]
        found = [value for value in values if value is not None]
        failures = (
            f"{p.url}: {one.reason}" for p, r in records for one in r.problems if one.field == name
        )
        fault = source.faults.get(name) or next(failures, "")
        said = f"a value for {len(found)} of {len(values)} records"
        said += f", such as {code(found[-1], 60)}" if found else ""
        result = f"**Fails:** {prose(scrub_text(fault))}" if fault else said
        rows.append([code(name), code(source.layout.fields.get(name, "")) or "none", result])
    return f"## The draft\n\n{table(['Field', 'Selector', 'Result'], rows)}"


def _steps(log: StepLog) -> str:
    rows = []
    for step in log.steps:
        skill = code(log.followed[step.name].name) if step.name in log.followed else ""
        rows.append([code(step.name), "yes" if step.passed else "no", prose(step.summary), skill])
    return f"## What was tried\n\n{table(['Step', 'Passed', 'Result', 'Skill'], rows)}"
