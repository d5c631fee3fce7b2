"""A scout that fails leaves its best draft in a folder, to go on from once it is edited."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from pathlib import Path

import yaml

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.history.cases import Cases
from webmend.page.listings import total_beside
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.repair.gate import replay
from webmend.review.drafts import Draft
from webmend.review.scratch import overlaid
from webmend.scout import report
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import KnownRecord, read_examples
from webmend.scout.investigation import Investigation, StopError, Unfinished
from webmend.scout.site_draft import fixture_files
from webmend.scout.source import differences
from webmend.scout.trial import TrialCrawl, page_limit, try_out
from webmend.secrets import scrub_text
from webmend.skills import FetchBudget

EXAMPLES = "examples"
AN_EDIT = "another edit of the draft"


def save(investigation: Investigation, best: Unfinished) -> Path:
    """Write the draft with the whole schema, in a folder where no one's edits are overwritten."""
    source, name = best.route.source, investigation.family.name
    carried = source.extractor.schema.carry
    fields = investigation.schema.fields.items()
    own = {n: field for n, field in fields if not (carried and n in carried.fields)}
    whole = investigation.schema.model_copy(update={"fields": own, "carry": carried})
    plans = [
        replace(plan, extractor=replace(plan.extractor, schema=whole))
        if plan.name == name
        else plan
        for plan in best.site_draft.families
    ]
    files = replace(best.site_draft, families=plans).files(fixtures=False)
    known = [{"url": e.name or e.page.url, "values": e.records} for e in source.known_good]
    if known:
        text = yaml.safe_dump(known, sort_keys=False, allow_unicode=True)
        files[f"{EXAMPLES}/{name}.yaml"] = scrub_text(text).encode()
    parent = Cases(investigation.project.state).folder(investigation.case_id)
    folders = (parent / f"draft-{number}" for number in count(1))
    folder = next(one for one in folders if not one.exists() or _read(one) == files)
    for path, content in files.items():
        write_atomically(folder / path, content)
    return folder


class EditedDraft:
    """This puts a draft that a person has edited through a trial crawl and the gate."""

    def __init__(self, project: Project, site: str, folder: Path) -> None:
        self.project, self.folder = project, folder
        own = (f"spiders/{site}.yaml", f"spiders/{site}/", f"selectors/{site}/")
        self.files = {path: body for path, body in _read(folder).items() if path.startswith(own)}
        if own[0] not in self.files:
            fix = "give the site's name and the folder as the scout printed them"
            raise UsageError(f"has no {own[0]}", fix, folder)
        with overlaid(project, site, self.files) as copy:
            try:
                self.site = copy.site(site)
                families = [Family(copy, site, name) for name in self.site.families]
                schemas = {family.name: family.record_fields() for family in families}
                self.versions = {f.name: f.selectors.rollout().stable or 1 for f in families}
                self.is_slow = any(family.strategy().engines for family in families)
                self.extractors = {
                    family.name: replace(Extractor.of(family), project=project)
                    for family in families
                }
            except UsageError as error:
                is_ours = error.file and error.file.is_relative_to(copy.root)
                file = (
                    folder / error.file.relative_to(copy.root) if error.file and is_ours else None
                )
                raise UsageError(error.problem, error.fix, file or error.file, error.line) from None
        self.schemas = {
            name: one.schema.model_copy(update={"fields": schemas[name]})
            for name, one in self.extractors.items()
            if one.schema.fields and one.schema.deliver
        }
        if not self.schemas:
            raise UsageError("has no family with fields", "give one a schema.yaml", folder)

    def assignment(self, given: Assignment) -> Assignment:
        name = next(iter(self.schemas))
        return replace(given, schema=self.schemas[name], family_name=name, more=())

    def finish(self, assignment: Assignment) -> Draft:
        budget = FetchBudget(assignment.page_budget, assignment.max_seconds)
        examples = {name: self._examples(name) for name in self.schemas}
        # A short trial has to come upon the examples too.
        unled = (name for name in examples if not self.extractors[name].schema.carry)
        own = [
            k.url for name in unled for k in examples[name] if self.site.family_of(k.url) == name
        ]
        limit = page_limit(budget, is_brief=self.is_slow)
        trial = try_out(self.project, assignment, self.files, budget, limit, own)
        if faults := [*trial.faults, *self._unmet(trial, examples), *self._refusals(trial)]:
            raise StopError("; ".join(faults[:3]), AN_EDIT)
        files = dict(self.files)
        for name, extractor in self.extractors.items():
            family = Family(self.project, assignment.site, name)
            files |= fixture_files(family, extractor, trial.passing[name], self.versions[name])
        text = report.of_an_edited_draft(trial, self.extractors, list(self._totals(trial)))
        return Draft(title=assignment.title, report=text, files=files)

    def _examples(self, name: str) -> list[KnownRecord]:
        path, schema = self.folder / EXAMPLES / f"{name}.yaml", self.schemas[name]
        known = read_examples(path, self.site.start_addresses[0], schema) if path.exists() else []
        return [one.typed(schema, self.site.locale) for one in known]

    def _unmet(
        self, trial: TrialCrawl, examples: Mapping[str, Sequence[KnownRecord]]
    ) -> Iterator[str]:
        for name, known in ((name, one) for name, some in examples.items() for one in some):
            if not (trial.is_whole or known.url in trial.with_records[name]):
                continue
            schema, records = self.schemas[name], trial.records[name] or [{}]
            record = min(records, key=lambda one: len(differences(one, known.values, schema)))
            differing = differences(record, known.values, schema)
            # The nearest record may be another one, whose values would blame the wrong selectors.
            if not record or len(differing) > max(len(known.values) / 2, 1):
                yield f"no record has the values of the example at {known.url}"
                continue
            for field in differing:
                read = record.get(field)
                yield f"{field} reads as {read!r:.60}, and not {known.values[field]!r:.60}"

    def _refusals(self, trial: TrialCrawl) -> Iterator[str]:
        for name, extractor in self.extractors.items():
            faults = (
                replay(extractor, [], trial.passing[name]).faults if trial.passing[name] else {}
            )
            own = extractor.schema.fields
            yield from (f"the gate refuses {t}, {why}" for t, why in faults.items() if t in own)

    def _totals(self, trial: TrialCrawl) -> Iterator[str]:
        """The person may know a stated total to be wrong, so here it is only pointed out."""
        for name, pages in trial.passing.items():
            for page in (page for page in pages if page.url in self.site.start_urls):
                read = self.extractors[name](page)
                shown = len(read.records) or max(map(len, map(set, read.links.values())), default=0)
                if trial.is_whole and (total_beside(page, shown) or 0) > trial.run.records:
                    yield f"{page.url} states a total of {total_beside(page, shown)}"


def _read(folder: Path) -> dict[str, bytes]:
    paths = sorted(folder.rglob("*.yaml"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
