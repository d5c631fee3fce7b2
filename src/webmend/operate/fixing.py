"""A person fixes a case by pointing or typing. The result is a version like any written by hand."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from pydantic import ValidationError

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.results import FOLLOW, ROWS
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.learn.pointing import Click, PointingTask, selectors_for
from webmend.learn.targets import Target
from webmend.learn.tasks import Example
from webmend.operate import loop
from webmend.operate.comparison import CaseComparison
from webmend.operate.decisions import revision
from webmend.operate.value_tables import ValueTable, value_table
from webmend.page import Page
from webmend.project import Project, yamlfile
from webmend.project.schema import Field
from webmend.project.selectors import MAX_LENGTH, Layout, Selector, Selectors, Waiver
from webmend.repair.flat import flat
from webmend.repair.gate.reading import selectors_of
from webmend.repair.gate.speed import TOO_SLOW, too_slow
from webmend.repair.layouts import Layouts, with_targets
from webmend.repair.mend import judge
from webmend.repair.results import RepairResult
from webmend.repair.submission import PERSON, Submission


def read_selector(text: str, *, is_json: bool) -> Selector:
    """Read what a person typed: CSS, an XPath, a JMESPath for JSON, or a file's `{...}`."""
    if len(text := text.strip()) > 4 * MAX_LENGTH:
        raise UsageError("The selector is too long", "write a simpler one")
    if text.startswith("{"):
        try:
            return yamlfile.parse(text.encode(), Selector, Path("selector"))
        except UsageError as error:
            raise UsageError(error.problem, error.fix) from None
    looks_like_xpath = text.startswith(("/", "./", "(", "@"))
    kinds = ["json"] if is_json else ["xpath"] if looks_like_xpath else ["css", "xpath"]
    errors = []
    for kind in kinds:
        try:
            return Selector.model_validate({kind: text})
        except ValidationError as error:
            errors.append(error.errors()[0])
    raise UsageError(errors[0]["msg"], errors[0].get("ctx", {}).get("fix", ""))


def written(selector: Selector, *, is_json: bool) -> str:
    """Write a selector in the shortest way that `read_selector` takes for the same one."""
    short = selector.json_ or selector.xpath or selector.css or ""
    with suppress(UsageError):
        if read_selector(short, is_json=is_json) == selector:
            return short
    return json.dumps(selector.model_dump(mode="json", by_alias=True), ensure_ascii=False)


@dataclass(frozen=True)
class SelectorEdits:
    selectors: Mapping[str, Selector]  # for every target that has one
    waivers: Sequence[Waiver] = ()


@dataclass(frozen=True)
class Fixer:
    comparison: CaseComparison
    _timed: set[tuple[Selector, Selector | None]] = field(default_factory=set)

    @cached_property
    def _layouts(self) -> Layouts:
        return Layouts(self.comparison.evidence)

    @property
    def current(self) -> Extractor:
        return self.comparison.evidence.current

    @cached_property
    def pages(self) -> list[Page]:
        """List the kept pages, except those that are still built the old way."""
        layouts, changed = self._layouts, self.comparison.changed
        spared = {reading.page.url for reading in layouts.before} - {p.url for p in layouts.pages}
        return [page for page in changed if page.url not in spared] or changed

    @property
    def is_json(self) -> bool:
        return self.pages[0].json is not None

    @cached_property
    def start(self) -> SelectorEdits:
        """Begin with the candidate's selectors, and the old ones where it has none."""
        new = self.comparison.new
        layout = self.comparison.layouts(new)[0] if new else self._layouts.base
        return SelectorEdits(
            selectors_of(self._layouts.base) | selectors_of(layout), layout.waivers
        )

    @property
    def targets(self) -> list[str]:
        fields = self.current.schema.fields
        links = [target for target in self.start.selectors if target.startswith(FOLLOW)]
        return [*([ROWS] if ROWS in self.start.selectors else []), *fields, *links]

    def point(self, edits: SelectorEdits, target: str, clicks: Sequence[Click]) -> list[Selector]:
        """Return the selectors that these clicks may mean, the likeliest first."""
        self._refuse_slow(edits)
        view, old = flat(self.current), edits.selectors.get(target)
        if target in self.current.schema.fields and target not in view.schema.fields:
            raise UsageError(f"{target} is not read from one node", "type its selector")
        wanted = Target.of(target, view.schema, view.locale)
        if target.startswith(FOLLOW) and self._layouts.base.is_built(target.removeprefix(FOLLOW)):
            wanted = replace(wanted, field=Field(type="text", required=False))
        examples = list(self.comparison.known_good)
        links = {example.page.url: example.links for example in examples}
        examples[:0] = [
            Example(page, records, links.get(page.url, {}))
            for page in dict.fromkeys(click.page for click in clicks)
            if (records := self.comparison.last_good.get(page.url))
        ]
        rows = edits.selectors.get(ROWS) if wanted.is_field else None
        found = selectors_for(PointingTask(wanted, view.schema, rows, self.pages, examples), clicks)
        if not found and clicks[1:]:
            raise UsageError(
                "No one selector reads all that you clicked", "start again, or type one"
            )
        if not found:
            problem = "No selector reads just what you clicked"
            raise UsageError(problem, "click another part, select the value's text, or type one")
        # What a person wrote to clean a value up still holds, as it does for a proposer.
        kept = (self._layouts.base.fields.get(target) or old or found[0]).cleanups
        return [one.model_copy(update=kept | one.cleanups) for one in found]

    def reader(self, edits: SelectorEdits, target: str | None = None) -> Extractor:
        """Return an extractor that reads any page with these selectors, or only with one's."""
        self._refuse_slow(edits)
        schema, layout = self.current.schema, self._edited(self._layouts.base, edits).unguarded()
        update: dict[str, object] = {}
        if target:  # Only its key, and what may excuse it, are read with it.
            own = schema.fields.get(target)
            excuses = () if not own or isinstance(own.required, bool) else own.required.unless
            names = {target, *schema.key, *excuses} if own else set()
            update["fields"] = {name: one for name, one in layout.fields.items() if name in names}
            if not target.startswith(FOLLOW):
                update |= {"follow": {}, "requests": {}, "paging": None}
            elif layout.is_built(target.removeprefix(FOLLOW)):
                del update["fields"]
        selectors = Selectors.model_construct(layouts=[layout.model_copy(update=update)])
        return replace(self.current, selectors=selectors, check=None)

    def values(self, edits: SelectorEdits, target: str) -> ValueTable:
        return value_table(self.comparison, target, self.reader(edits, target), self.pages)

    def version(self, edits: SelectorEdits) -> Selectors:
        """Put the selectors into the layout that broke, or into a new one in front of it."""
        self._refuse_slow(edits)
        old = selectors_of(self._layouts.base)
        changed = {target: one for target, one in edits.selectors.items() if one != old.get(target)}
        gone = old.keys() - edits.selectors.keys()
        placed = self._layouts.finish(self._layouts.place(changed), gone).extractor
        used = {placed.layout_index(page) for page in self._layouts.pages}
        layouts = [
            self._edited(layout, edits) if index in used else layout
            for index, layout in enumerate(placed.selectors.layouts)
        ]
        return Selectors(layouts=layouts)

    def verdict(self, edits: SelectorEdits) -> RepairResult:
        return judge(self.comparison.evidence, self.version(edits))

    def _edited(self, layout: Layout, edits: SelectorEdits) -> Layout:
        layout = with_targets(layout, edits.selectors)
        fields = {name: one for name, one in layout.fields.items() if name in edits.selectors}
        waivers = [waiver for waiver in edits.waivers if waiver.field in fields]
        return layout.model_copy(update={"fields": fields, "waivers": waivers})

    def _refuse_slow(self, edits: SelectorEdits) -> None:
        """Time each selector once, in a process that can be stopped, before it runs in this one."""
        rows, known = edits.selectors.get(ROWS), self.start.selectors
        untimed = {
            target: one
            for target, one in edits.selectors.items()
            if (one, rows) not in self._timed
            and (one, rows) != (known.get(target), known.get(ROWS))
        }
        timed = ({ROWS: rows} if rows else {}) | untimed
        for target in too_slow(timed, self.pages) if untimed else ():
            raise UsageError(f"{target.lstrip(':')}: {TOO_SLOW}", "write a simpler one")
        self._timed.update((one, rows) for one in untimed.values())


def evidence_revision(project: Project, case: Case) -> str:
    """Return a token that changes with the case, and also with the pages that are kept for it."""
    return " ".join([revision(project, case), *case.runs[-1:]])


def refuse_if_moved(project: Project, case_id: str, seen: str) -> None:
    if seen != evidence_revision(project, Cases(project.state).get(case_id)):
        raise UsageError(f"{case_id} has changed since you opened it", "reload the page")


def submit(comparison: CaseComparison, version: Selectors, by: str | None, seen: str) -> Case:
    """Send a version through the gate. If it passes, it is the case's change."""
    project, case = comparison.family.project, comparison.case
    with TemporaryDirectory() as folder:
        path = Path(folder, "candidate.yaml")
        path.write_bytes(yamlfile.dump(version))
        try:
            with lock(project.state, f"case-{case.id}"):
                refuse_if_moved(project, case.id, seen)
                return loop.work_on(project, case, Submission(path, PERSON, by))
        except UsageError as error:
            raise (UsageError(error.problem) if error.file == path else error) from None
