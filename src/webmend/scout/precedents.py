"""A skill names the sites that it worked on. Their reviewed selectors may fit the next one too."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.project import Family
from webmend.project.schema import Schema
from webmend.project.selectors import Layout
from webmend.scout.investigation import DeadEndError, Investigation
from webmend.scout.proving import checked, examples_in
from webmend.scout.source import CHEAPEST_FIRST, Source
from webmend.skills import Skill


def precedents(investigation: Investigation, skills: Sequence[Skill]) -> Iterator[Source]:
    """Yield each earlier site's source that gives this site's examples, the latest first."""
    project = investigation.project
    known = set(project.site_names()) - {investigation.assignment.site}
    for skill in (skill for skill in skills if skill.playbook.checks):
        probe = skill.playbook.checks[-1]
        sites = [site for site in skill.playbook.sites if site in known and probe in CHEAPEST_FIRST]
        for family in (family for site in sites for family in project.families(site)):
            with suppress(DeadEndError, UsageError):  # That site's files may be broken by now.
                if layout := _layout_for(investigation.schema, family):
                    # The other site's cookies and clicks are for its own walls.
                    strategy = family.strategy().model_copy(update={"cookies": {}, "click": []})
                    examples = examples_in(investigation, strategy)
                    source = checked(investigation, probe, strategy, layout, examples)
                    investigation.log.followed["precedent"] = skill
                    yield replace(source, precedent=str(family))


def _layout_for(schema: Schema, family: Family) -> Layout | None:
    """Return the family's selectors for these fields, if it has them all and none is a constant."""
    theirs = family.schema().fields
    if not (family.selectors.versions() and schema.fields.keys() <= theirs.keys()):
        return None
    layout = Extractor.of(family).selectors.layouts[0]
    fields = {
        name: selector
        for name, field in schema.fields.items()
        if (selector := layout.fields.get(name)) and not selector.constant
        if (field.type, field.many) == (theirs[name].type, theirs[name].many)
    }
    return Layout(rows=layout.rows, fields=fields) if len(fields) == len(schema.fields) else None
