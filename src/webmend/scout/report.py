"""The scout's report says what was found and how it was tested, or what is still needed."""

from webmend.project import yamlfile
from webmend.review.markdown import block, code, document, prose, table
from webmend.scout.investigation import Investigation, StepLog
from webmend.scout.settling import unselected
from webmend.scout.solution import Solution
from webmend.scout.source import CHEAPEST_FIRST
from webmend.secrets import scrub_text
from webmend.skills import Skill

SHOWN_RECORDS = 5


def findings(investigation: Investigation, solution: Solution, skill: Skill | None) -> str:
    source, trial, budget = solution.source, solution.trial, investigation.visitor.budget
    extent = "the whole site" if trial.run.state == "complete" else "a part of the site"
    summary = (
        f"The records come from {CHEAPEST_FIRST[source.probe]}. A trial crawl of {extent} gave "
        f"{trial.run.records} records from {trial.run.pages} pages, and quarantined "
        f"{trial.run.quarantined}. Of its pages with records, {trial.unseen} were not learnt from. "
        f"The scout ran {len(investigation.log.probes)} probes and asked for {budget.used} pages."
    )
    drafted = block(yamlfile.dump(investigation.schema).decode(), "yaml")
    schema = f"## The schema, as a model drafted it\n\n{drafted}"
    return document(
        summary,
        "\n".join(f"- **Note:** {caveat}" for caveat in _caveats(investigation, solution)),
        "" if investigation.assignment.schema else schema,
        f"## Records\n\n{_records(solution)}",
        f"## Families\n\n{_families(solution)}",
        f"## Selectors\n\n{_selectors(solution)}",
        f"## Skill\n\nThe change records the approach in {code(f'skills/{skill.name}')}."
        if skill
        else "",
        _steps(investigation.log),
    )


def account(reason: str, needs: str, log: StepLog) -> str:
    opening = f"**No change is offered:** {prose(scrub_text(reason))}."
    return document(opening, f"**The scout needs** {prose(needs)}.", _steps(log))


def _caveats(investigation: Investigation, solution: Solution) -> list[str]:
    source, plan, records = solution.source, solution.plan, solution.trial.records
    repeated = len(records) - len({str(record) for record in records})
    absent, left_out = ", ".join(unselected(source)), " ".join(plan.left_out[:5])
    key = source.extractor.schema.key
    caveats = [
        (not source.known_good, "with no example, the fields were matched by their names alone"),
        (absent, f"no selector was found for {absent}"),
        (left_out, f"these look like records by their addresses, and are left out: {left_out}"),
        (repeated and not key, f"{repeated} records came twice, and the schema has no key"),
        (
            key != investigation.schema.key,
            f"some records came twice, so {' '.join(key)} is made the key",
        ),
        (plan.survey.cut_short, "only a sample was surveyed, so a kind of listing may be missing"),
        (plan.start_urls[1:], "each listing's feed is a start URL, and a new one has to be added"),
    ]
    return [prose(text) for holds, text in caveats if holds]


def _records(solution: Solution) -> str:
    records, names = solution.trial.records, list(solution.source.extractor.schema.fields)
    shown = records[:: max(1, len(records) // SHOWN_RECORDS)][:SHOWN_RECORDS]
    rows = ([code("" if one[name] is None else one[name], 60) for name in names] for one in shown)
    return table([code(name) for name in names], rows)


def _families(solution: Solution) -> str:
    rows = (
        [
            part.family.name,
            code(part.plan.match),
            code(part.strategy.model_dump(exclude_defaults=True) or "") or "plain HTTP",
            ", ".join(part.plan.follow),
        ]
        for part in solution.site_draft.parts
    )
    return table(["Family", "Addresses", "Retrieval", "Follows"], rows)


def _selectors(solution: Solution) -> str:
    layout, rows = solution.source.layout, []
    for name, selector in (({"rows": layout.rows} if layout.rows else {}) | layout.fields).items():
        passed = (c.name for c in solution.verdict.checks if c.target.lstrip(":") == name)
        rows.append([code(name), code(selector), ", ".join(passed)])
    return table(["Field", "Selector", "Passed"], rows)


def _steps(log: StepLog) -> str:
    rows = []
    for step in log.steps:
        skill = code(log.followed[step.name].name) if step.name in log.followed else ""
        rows.append([code(step.name), "yes" if step.passed else "no", prose(step.summary), skill])
    return f"## What was tried\n\n{table(['Step', 'Passed', 'Result', 'Skill'], rows)}"
