"""What a reviewer reads: what was found and how it was tested, or what was tried and is needed."""

from webmend.project import yamlfile
from webmend.project.secrets import scrub_text
from webmend.review.markdown import block, code, document, prose, table
from webmend.scout.approach import Approach
from webmend.scout.fields.settling import unselected
from webmend.scout.investigation import Investigation, Notebook
from webmend.scout.source import CHEAPEST_FIRST
from webmend.skills import Skill

SHOWN_RECORDS = 5


def findings(inquiry: Investigation, approach: Approach, skill: Skill | None) -> str:
    source, trial, budget = approach.source, approach.trial, inquiry.visitor.budget
    extent = "the whole site" if trial.run.state == "complete" else "a part of the site"
    summary = (
        f"The records come from {CHEAPEST_FIRST[source.probe]}. A trial crawl of {extent} gave "
        f"{trial.run.records} records from {trial.run.pages} pages, and quarantined "
        f"{trial.run.quarantined}. Of its pages with records, {trial.unseen} were not learnt from. "
        f"The scout ran {len(inquiry.notebook.probes)} probes and asked for {budget.used} pages."
    )
    drafted = block(yamlfile.dump(inquiry.schema).decode(), "yaml")
    return document(
        summary,
        "\n".join(f"- **Note:** {caveat}" for caveat in _caveats(inquiry, approach)),
        "" if inquiry.assignment.schema else f"## The schema, as a model drafted it\n\n{drafted}",
        f"## Records\n\n{_records(approach)}",
        f"## Families\n\n{_families(approach)}",
        f"## Selectors\n\n{_selectors(approach)}",
        f"## Skill\n\nThe change records the approach in {code(f'skills/{skill.name}')}."
        if skill
        else "",
        _steps(inquiry.notebook),
    )


def account(reason: str, needs: str, notebook: Notebook) -> str:
    opening = f"**No change is offered:** {prose(scrub_text(reason))}."
    return document(opening, f"**The scout needs** {prose(needs)}.", _steps(notebook))


def _caveats(inquiry: Investigation, approach: Approach) -> list[str]:
    source, chart, records = approach.source, approach.chart, approach.trial.records
    repeated = len(records) - len({str(record) for record in records})
    absent, left_out = ", ".join(unselected(source)), " ".join(chart.left_out[:5])
    key = source.extractor.schema.key
    caveats = [
        (not source.known_good, "with no example, nothing but names says what the values mean"),
        (absent, f"no selector was found for {absent}"),
        (left_out, f"these look like records by their addresses, and are left out: {left_out}"),
        (repeated and not key, f"{repeated} records came twice, and the schema has no key"),
        (key != inquiry.schema.key, f"some records came twice, so {' '.join(key)} is made the key"),
        (chart.survey.cut_short, "only a sample was surveyed, so a kind of listing may be missing"),
        (chart.start_urls[1:], "each listing's feed is a start URL, and a new one has to be added"),
    ]
    return [prose(text) for holds, text in caveats if holds]


def _records(approach: Approach) -> str:
    records, names = approach.trial.records, list(approach.source.extractor.schema.fields)
    shown = records[:: max(1, len(records) // SHOWN_RECORDS)][:SHOWN_RECORDS]
    rows = ([code("" if one[name] is None else one[name], 60) for name in names] for one in shown)
    return table([code(name) for name in names], rows)


def _families(approach: Approach) -> str:
    rows = (
        [
            part.family.name,
            code(part.region.match),
            code(part.strategy.model_dump(exclude_defaults=True) or "") or "plain HTTP",
            ", ".join(part.region.follow),
        ]
        for part in approach.blueprint.parts
    )
    return table(["Family", "Addresses", "Retrieval", "Follows"], rows)


def _selectors(approach: Approach) -> str:
    layout, checks = approach.source.layout, approach.verdict.checks
    selectors = ({"rows": layout.rows} if layout.rows else {}) | layout.fields
    rows = (
        [
            code(name),
            code(selector),
            ", ".join(c.name for c in checks if c.target.lstrip(":") == name),
        ]
        for name, selector in selectors.items()
    )
    return table(["Field", "Selector", "Passed"], rows)


def _steps(notebook: Notebook) -> str:
    rows = (
        [
            code(step.name),
            "yes" if step.passed else "no",
            prose(step.summary),
            code(skill.name) if skill else "",
        ]
        for step in notebook.steps
        for skill in [notebook.followed.get(step.name)]
    )
    return f"## What was tried\n\n{table(['Step', 'Led on', 'Result', 'Skill'], rows)}"
