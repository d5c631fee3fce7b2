"""This module gathers a callback's kept calls, and replays them to see what it reads."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from webmend.extract.results import FOLLOW, ROWS
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.tables import Item, Run, Visit, now
from webmend.learn.tasks import Records, RefusedSelector
from webmend.page import Page
from webmend.repair.drift import broken_targets
from webmend.repair.gate.reading import Reading
from webmend.repair.known_good import in_turn
from webmend.repair.results import RepairEvidence
from webmend.repair.run_data import FamilyRunData
from webmend.repair.spiders.running import KeptCall, outcomes_of
from webmend.repair.spiders.trace import CallOutcome
from webmend.repair.spiders.translation import CallbackPart, reads_alike, translate
from webmend.repair.spiders.values import Likeness, read_as, values_of

KNOWN_PAGES, FAILING_PAGES, TWIN_PAGES, OTHER_PAGES = 8, 10, 4, 4


@dataclass(frozen=True, eq=False)
class CallbackEvidence:
    root: Path
    known_good: list[KeptCall]
    changed: list[KeptCall]
    alarms: Sequence[Alarm] = ()
    refusals: list[RefusedSelector] = field(default_factory=list)
    earlier: Records = field(default_factory=dict)  # the baseline's items from the changed pages
    replayed: Mapping[KeptCall, CallOutcome] | None = None  # if one child has served many callbacks

    @property
    def calls(self) -> list[KeptCall]:
        return [*self.known_good, *self.changed]

    @cached_property
    def outcomes(self) -> Mapping[KeptCall, CallOutcome]:
        """Replay every page with the spider as it is now."""
        return self.replayed or outcomes_of(self.root, self.calls)

    @cached_property
    def reproduced(self) -> list[KeptCall]:
        """List the known-good calls that a replay gets right. Only those can be learnt from."""
        outcomes = ((call, self.outcomes[call]) for call in self.known_good)
        return [c for c, one in outcomes if not one.error and len(one.records) == len(c.records)]

    @cached_property
    def volatile(self) -> set[str]:
        """Name the fields that a replay cannot repeat, such as the time of a crawl."""
        today = {str(now().date()), str(now().astimezone().date())}
        return {
            name
            for call in self.reproduced
            for then, again in zip(call.records, self.outcomes[call].records, strict=True)
            for name in then.keys() | again.keys()
            if then.get(name) != again.get(name)
            or any(day in str(again.get(name)) and day not in call.page.text for day in today)
        }

    def lasting(self, records: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
        return [{n: v for n, v in one.items() if n not in self.volatile} for one in records]

    @cached_property
    def parts(self) -> list[CallbackPart]:
        return translate([(call.page, self.outcomes[call]) for call in self.reproduced])

    def of_part(self, part: CallbackPart) -> RepairEvidence:
        """State a part's break as that of any selectors, for the proposers and the gate."""
        pages = [call.page for call in self.changed]
        reasons = broken_targets(part.extractor, part.examples, pages)
        for alarm in self.alarms:
            for target, use in part.uses.items():
                is_named = alarm.target == (ROWS if target == ROWS else use.output)
                if is_named and self._may_be_broken(part, target):
                    reasons.setdefault(target, alarm.detail)
        found = RepairEvidence(part.extractor, list(reasons), part.examples, pages, self.refusals)
        earlier = {
            page.url: [_values(part, item, page) for item in self.earlier[page.url]]
            for page in pages
            if page.url in self.earlier and (part.rows or len(self.earlier[page.url]) == 1)
        }
        return replace(found, reasons=reasons, earlier=earlier)

    def _may_be_broken(self, part: CallbackPart, target: str) -> bool:
        """Tell whether an alarm is about a selector, and not about how the callback reads it."""
        if target == ROWS or part.uses[target].output.startswith(FOLLOW):
            return self._has_fewer(part, target)
        pages = [call.page for call in self.changed]
        is_alike = reads_alike(part, target, part.rows, part.extractor, pages)
        return is_alike or not part.uses[target].is_faithful

    def _has_fewer(self, part: CallbackPart, target: str) -> bool:
        then = [len(Reading(part.extractor, page).output(target)) for page in part.pages]
        since = [len(Reading(part.extractor, call.page).output(target)) for call in self.changed]
        return 2 * sum(since) * len(then) < sum(then) * len(since)

    @property
    def alarmed_outputs(self) -> set[str]:
        return {a.target for a in self.alarms if a.target.startswith(FOLLOW) or a.target[0] != ":"}


def _values(part: CallbackPart, item: dict[str, Any], page: Page) -> dict[str, Any]:
    """Return what a part's selectors must have read, where an item has it unchanged."""
    found = {}
    for name, own in part.extractor.schema.fields.items():
        use = part.uses[name]
        is_whole = use.likeness == Likeness.SAME and own.many == (use.takes == "list")
        if is_whole and not use.output.startswith(FOLLOW):
            values = read_as(own.kind, values_of([item], use.output), part.context(name, page))
            found[name] = (values if own.many else values[0]) if values else None
    return found


def kept_calls(
    data: FamilyRunData, visits: Sequence[Visit], like: KeptCall | None = None
) -> list[KeptCall]:
    """Return these visits' calls. Where an earlier release saved no inputs, borrow another's."""
    ledger = Ledger(data.family.project.state)
    runs = ledger.rows(Run, "run = ?", data.run)
    where = "run = ? AND state = 'delivered' AND attempt IN ?::VARCHAR[] AND version = 0"
    items = ledger.rows(Item, where, data.run, [visit.attempt for visit in visits])
    records: dict[str, list[dict[str, Any]]] = {visit.attempt: [] for visit in visits}
    for item in sorted(items, key=lambda item: item.position):
        records[item.attempt].append(item.record)
    calls = []
    for visit in visits:
        inputs = like and like.inputs | {"url": visit.url}
        if visit.call and runs[0].spider:
            inputs = visit.call | {"spider": runs[0].spider}
        if inputs and (page := data.page(visit)):
            calls.append(KeptCall(page, inputs, records[visit.attempt], visit))
    return calls


def varied_visits(data: FamilyRunData, first: Iterable[str] = ()) -> list[Visit]:
    """Order the kept pages that did not raise, so that each shape of output comes in turn."""
    filled: dict[str, set[str]] = {}
    for item in data.items:
        filled.setdefault(item["url"], set()).update(n for n, v in item["record"].items() if v)
    wanted, shapes = set(first), dict[object, list[Visit]]()
    for visit in sorted(data.kept, key=lambda visit: (visit.url not in wanted, visit.url)):
        if not visit.problems:
            shape = frozenset(filled.get(visit.url, ())), frozenset(visit.links or ())
            shapes.setdefault(shape, []).append(visit)
    return in_turn(shapes.values())


def gather_calls(
    failing: FamilyRunData, baseline: FamilyRunData | None, alarms: Sequence[Alarm]
) -> CallbackEvidence:
    """Take the pages that raised the alarms, some that did not, and the same from the baseline."""
    flagged = {url for alarm in alarms for url in alarm.urls}
    before = baseline.visits if baseline else {}
    stored = [
        visit
        for url, visit in sorted(failing.visits.items())
        if failing.store.has(visit) and not (url in before and before[url].problems)
    ]
    named = [visit for visit in stored if visit.url in flagged]
    # Kept pages are the odd ones out by design, so only a few are taken, to compare old and new.
    twins = [v for v in named if v.url in before and before[v.url].page][:TWIN_PAGES]
    visits = [*twins, *(visit for visit in named if visit not in twins)][:FAILING_PAGES]
    visits += [v for v in stored if v.page and v.url not in flagged][:OTHER_PAGES]
    known, changed = [], kept_calls(failing, visits)
    earlier: Records = {}
    if baseline:
        urls = {visit.url for visit in visits}
        for item in (item for item in baseline.items if item["url"] in urls):
            earlier.setdefault(item["url"], []).append(item["record"])
        good = varied_visits(baseline, (visit.url for visit in visits))[:KNOWN_PAGES]
        known = kept_calls(baseline, good, like=next(iter(changed), None))
    return CallbackEvidence(failing.family.project.root, known, changed, alarms, [], earlier)
