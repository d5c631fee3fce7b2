"""A comparison is what a reviewer looks at: a family's old and new pages, and both versions."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.history.cases import Case
from webmend.learn.tasks import Example, Records
from webmend.page import Page
from webmend.project import Family, Project, yamlfile
from webmend.project.selectors import Layout, Selector, Selectors
from webmend.project.site import Site
from webmend.repair.evidence import baseline_of, delivered_records, gather
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.known_good import SAMPLE, known_good
from webmend.repair.mend import judge
from webmend.repair.results import RepairEvidence
from webmend.repair.run_data import FamilyRunData
from webmend.review.drafts import CaseFiles, report_path
from webmend.review.findings import FamilyFindings
from webmend.review.repository import Files, Repository
from webmend.review.scratch import overlaid

MAX_PAGES = 200  # Each is parsed, and read with both versions.
VERSION_FILE = re.compile(r"selectors/[^/]+/([^/]+)/v(\d+)\.yaml")


@dataclass(frozen=True)
class ProposedFiles:
    """This is what a case's change gives one family, with any edits on its branch."""

    extractor: Extractor | None = None
    pages: tuple[Page, ...] = ()  # of its new fixtures
    site: Site | None = None
    is_edited: bool = False

    @classmethod
    def of(cls, family: Family, case: Case) -> Self:
        project, draft = family.project, CaseFiles(family.project, case.id).draft()
        if not draft:
            return cls()
        is_edited = False
        # Once a change is merged, the project's own files have the last word.
        files: Files = {
            path: data for path, data in draft.files.items() if not (project.root / path).exists()
        }
        if case.state == "in_review" and case.branch and Repository(project).tip(case.branch):
            files = Repository(project).changes(case.branch)
            is_edited = any(
                files[path] != draft.files.get(path)
                for path in files.keys() - {report_path(case.id)}
            )
        version = _versions(draft.files).get(family.name)
        with overlaid(project, case.site, files) as trial:
            own = Family(trial, case.site, family.name)
            site = trial.site(case.site) if trial.site_path(case.site).exists() else None
            if not version:
                return cls(site=site, is_edited=is_edited)
            return cls(
                replace(Extractor.of(own, version), check=family.check(), project=project),
                tuple(one.page() for one in own.fixtures() if one.recorded.version == version),
                site,
                is_edited,
            )


def _versions(files: Mapping[str, bytes]) -> dict[str, int]:
    return {found[1]: int(found[2]) for path in files if (found := VERSION_FILE.fullmatch(path))}


def families_in_case(project: Project, case: Case) -> list[str]:
    """List the families that a case is about, its own first."""
    draft = CaseFiles(project, case.id).draft()
    changed = list(_versions(draft.files)) if draft else []
    own = [case.family] if case.runs or case.family in changed or not changed else []
    return list(dict.fromkeys([*own, *changed, *case.other_families]))


@dataclass(frozen=True)
class CaseComparison:
    case: Case
    family: Family

    @cached_property
    def proposed(self) -> ProposedFiles:
        return ProposedFiles.of(self.family, self.case)

    @cached_property
    def old(self) -> Extractor | None:
        """Return the version that the failing crawl used."""
        if not (self._failing and self._failing.version in self.family.selectors.versions()):
            return None
        return Extractor.of(self.family, self._failing.version)

    @cached_property
    def new(self) -> Extractor | None:
        """Return the version under review, or the partial one that a person can start from."""
        partial = CaseFiles(self.family.project, self.case.id).partial_path
        if not self.proposed.extractor and self.old and self.is_own and partial.exists():
            with suppress(UsageError):  # It may be a strategy.
                return replace(self.old, selectors=yamlfile.load(partial, Selectors))
        return self.proposed.extractor

    @property
    def is_own(self) -> bool:
        return self.family.name == self.case.family

    @property
    def can_be_fixed(self) -> bool:
        """Tell whether the case takes selectors from a person, and has pages to try them on."""
        return bool(self._is_waiting_for_selectors and self.old and self.evidence.changed)

    @cached_property
    def evidence(self) -> RepairEvidence:
        return gather(self.family.project, self.case)

    @cached_property
    def known_good(self) -> list[Example]:
        if not self._failing:
            return []
        examples = known_good(self.family, self._baseline)
        if not examples and self._baseline:  # A Python spider may have no fixtures.
            examples = [Example(p, []) for p in self._baseline.pages(self._baseline.kept[:SAMPLE])]
        # After a promotion, the change's own fixtures are known-good too.
        own = {page.body for page in self.proposed.pages}
        return [example for example in examples if example.page.body not in own]

    @cached_property
    def changed(self) -> list[Page]:
        """List the failing crawl's kept pages, and those that the change adds."""
        pages = {page.url: page for page in self.proposed.pages}
        if self._failing:
            urls = [url for url in self._kept_urls[:MAX_PAGES] if url not in pages]
            visits = (self._failing.visits[url] for url in urls)
            pages |= {page.url: page for page in self._failing.pages(visits)}
        return sorted(pages.values(), key=self._lacking)

    def _lacking(self, page: Page) -> int:
        """A page that never had the value, as a sold-out one, is no good to begin with."""
        records = self.last_good.get(page.url, [])
        fields = records[0].keys() & self.case.targets if records else ()
        return sum(all(record.get(name) is None for record in records) for name in fields)

    @property
    def left_out(self) -> int:
        """Count the kept pages that are past the limit."""
        return len(self._kept_urls[MAX_PAGES:])

    @cached_property
    def pages(self) -> list[Page]:
        """List all the pages. A page's place here is its number in the review pages."""
        return [*self.changed, *(example.page for example in self.known_good)]

    @cached_property
    def last_good(self) -> Records:
        """Give the records that each URL had before the break."""
        return {e.page.url: e.records for e in self.known_good if e.records} | self._earlier()

    def _earlier(self) -> Records:
        return delivered_records(self._baseline)

    @cached_property
    def findings(self) -> FamilyFindings:
        """Return what the gate found. That says nothing of a branch that has been edited since."""
        stored = CaseFiles(self.family.project, self.case.id).findings().families
        if stored and not self.proposed.is_edited:
            return stored.get(self.family.name, FamilyFindings())
        return self._judged()

    def _judged(self) -> FamilyFindings:
        if not (self.new and self.can_be_fixed):
            return FamilyFindings()
        current = replace(self.evidence.current, schema=self.new.schema)
        return FamilyFindings.of(judge(replace(self.evidence, current=current), self.new.selectors))

    def selectors(self, extractor: Extractor | None) -> dict[str, list[Selector]]:
        """Give each target's selectors in the layouts that read the changed pages."""
        found: dict[str, list[Selector]] = {}
        for layout in self.layouts(extractor) if extractor else ():
            for target, selector in selectors_of(layout).items():
                found[target] = list(dict.fromkeys([*found.get(target, []), selector]))
        return found

    def layouts(self, extractor: Extractor) -> list[Layout]:
        """List the layouts that read the changed pages, the most used first."""
        read = [Reading(extractor, page).extraction for page in self.changed]
        # An empty page past a list's end fits any layout.
        used = [one.layout for one in [e for e in read if e.records or e.problems] or read]
        ranked = sorted({index for index in used if index is not None}, key=used.count)[::-1]
        return [extractor.selectors.layouts[index] for index in ranked or [0]]

    @property
    def _is_waiting_for_selectors(self) -> bool:
        is_waiting = self.case.state not in ("approved", "resolved") and bool(self.case.alarms)
        return is_waiting and self.case.kind == "selectors" and self.is_own

    @cached_property
    def _kept_urls(self) -> list[str]:
        if not self._failing:
            return []
        flagged = {url for alarm in self.case.alarms for url in alarm.urls}
        visits = filter(self._failing.store.has, self._failing.visits.values())
        return [v.url for v in sorted(visits, key=lambda v: (v.url not in flagged, not v.problems))]

    @cached_property
    def _failing(self) -> FamilyRunData | None:
        return FamilyRunData(self.family, self.case.runs[-1]) if self.case.runs else None

    @cached_property
    def _baseline(self) -> FamilyRunData | None:
        project, name = self.family.project, self.family.name
        return baseline_of(project, self.case, name) if self.case.runs else None


class CallbackComparison(CaseComparison):
    """A Python callback has no versions, so its selectors are those that a trace of it gives."""

    @cached_property
    def old(self) -> Extractor | None:
        return self._traced.current if self._traced else None

    @cached_property
    def new(self) -> Extractor | None:
        if self.proposed.extractor:  # The change adopts the callback.
            return self.proposed.extractor
        version = self.findings.version
        return replace(self.old, selectors=version) if self.old and version else None

    @cached_property
    def known_good(self) -> list[Example]:
        return self._traced.known_good if self._traced else super().known_good

    def _earlier(self) -> Records:
        """Its items are not what its selectors read, so the trace says what those did."""
        return self._traced.earlier if self._traced else super()._earlier()

    def _judged(self) -> FamilyFindings:
        return FamilyFindings()

    @cached_property
    def _traced(self) -> RepairEvidence | None:
        """Trace the callback, for as long as the project has the code that broke."""
        with suppress(UsageError):
            return self.evidence if self._is_waiting_for_selectors else None
        return None


def compare(case: Case, family: Family) -> CaseComparison:
    return (CallbackComparison if family.is_watched else CaseComparison)(case, family)
