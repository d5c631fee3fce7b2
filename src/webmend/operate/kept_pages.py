"""Look at the pages that are kept of a family, and try selectors on them. Nothing is fetched."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.results import LAYOUT, ROWS
from webmend.history.baselines import baseline_of
from webmend.history.tables import now
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Example, Proposal
from webmend.page import Page
from webmend.page.text import text_of
from webmend.project import Family
from webmend.project.base import suggest
from webmend.project.selectors import Selector, Selectors
from webmend.repair.flat import restored
from webmend.repair.gate.reading import matches
from webmend.repair.gate.speed import TOO_SLOW, too_slow
from webmend.repair.health import latest_run
from webmend.repair.known_good import known_good
from webmend.repair.layouts import with_targets
from webmend.repair.proposers.answer import SelectorAnswer, TargetAnswer, targets_of, to_proposal
from webmend.repair.proposers.model.prompt import framed
from webmend.repair.proposers.model.view import Interest, abridged, cut
from webmend.repair.run_data import FamilyRunData

KNOWN_GOOD, FAILED, PASSED = "known-good", "failed in the last crawl", "passed in the last crawl"
MAX_PAGES = 300  # Each is parsed for every trial.
SHOWN, SAMPLES, SAMPLE_LENGTH = 5, 3, 80


@dataclass(frozen=True)
class KeptPage:
    id: str
    url: str
    kind: str
    load: Callable[[], Page | None]


@dataclass(frozen=True)
class KeptPages:
    family: Family

    @cached_property
    def pages(self) -> list[KeptPage]:
        """List the known-good pages, then those of the last crawl with the failures first."""
        listed = [
            KeptPage(f"good-{number}", example.page.url, KNOWN_GOOD, example.page.scrubbed)
            for number, example in enumerate(self._known_good, 1)
        ]
        if run := latest_run(self.family.project, self.family.site):
            data = FamilyRunData(self.family, run.run)
            held = {item["url"] for item in data.items if item["state"] != "delivered"}
            failed = held | {visit.url for visit in data.visits.values() if visit.problems}
            visits = sorted(data.visits.values(), key=lambda visit: visit.url not in failed)
            listed += (
                KeptPage(
                    v.attempt, v.url, FAILED if v.url in failed else PASSED, partial(data.page, v)
                )
                for v in visits
                if data.store.has(v)
            )
        return listed

    def view(self, page_id: str, around: str | None = None) -> str:
        """Abridge a page as for a model, keeping what the XPath `around` matches."""
        kept = next((one for one in self.pages if page_id in (one.id, one.url)), None)
        if not (kept and (page := kept.load())):
            raise UsageError(f"{self.family} has no kept page '{page_id}'", "list its pages")
        interest = Interest.of(self._current, self._known_good)
        if around:
            rows = self._selectors(
                SelectorAnswer(answers=[TargetAnswer(target=ROWS, xpath=around)])
            )
            _refuse_slow(rows, [page])
            interest = interest.showing(rows.values(), [rows[ROWS]])
        characters = self.family.project.policy().model.page_characters
        return framed(page, kept.kind, interest, characters)

    def trial(self, answer: SelectorAnswer) -> dict[str, Any]:
        """Say what these selectors read on the pages, with a few examples of each outcome."""
        selectors = self._selectors(answer)
        pages = [(kept, page) for kept in self.pages[:MAX_PAGES] if (page := kept.load())]
        if not pages:
            raise UsageError(f"no page of {self.family} is kept", "crawl the site first")
        _refuse_slow(selectors, [page for _, page in pages])
        counts: dict[str, Counter[str]] = {target: Counter() for target in selectors}
        examples: dict[str, list[object]] = {target: [] for target in selectors}
        for kept, page in pages:
            for target, outcome, facts in self._readings(selectors, page):
                counts[target][group := f"{kept.kind}: {outcome}"] += 1
                if counts[target][group] <= SHOWN:
                    examples[target].append({"page": kept.id, "is": group, "url": kept.url} | facts)
        targets = {t: {"pages": counts[t], "examples": examples[t]} for t in selectors}
        return {"pages_kept": len(self.pages), "pages_tried": len(pages), "targets": targets}

    def _selectors(self, answer: SelectorAnswer) -> dict[str, Selector]:
        proposal, known = to_proposal(answer, {}), targets_of(self._current)
        for target in (choice.target for choice in answer.answers):
            if target not in known:
                raise UsageError(f"there is no target '{target}'", suggest(target, known))
            if target not in proposal.selectors:
                why = proposal.malformed.get(target, "there is no selector")
                raise UsageError(f"{target}: {why}", "give an xpath, css, json or column")
        return proposal.selectors

    def _readings(
        self, selectors: dict[str, Selector], page: Page
    ) -> Iterator[tuple[str, str, dict[str, object]]]:
        """Read a page with the selectors in place. Its guards and scope may be what broke."""
        old = layout_of(self._current, page)
        layout = with_targets(old, restored(Proposal(selectors), old).selectors).unguarded()
        found = replace(self._current, selectors=Selectors.model_construct(layouts=[layout]))(page)
        for target, selector in selectors.items():
            rows = matches(layout.rows, page) if layout.rows and target in layout.fields else [None]
            nodes = [node for row in rows for node in matches(selector, page, row)]
            facts: dict[str, object] = {
                "matches": len(nodes),
                "texts": [cut(text_of(node), SAMPLE_LENGTH) for node in nodes[:SAMPLES]],
            }
            if target in layout.fields:
                facts["values"] = [abridged(r.plain()[target]) for r in found.records[:SAMPLES]]
            if faults := [p.reason for p in found.problems if p.field in (target, LAYOUT)]:
                yield target, "fails a check", facts | {"fails": faults[0]}
            else:
                yield target, "matches" if nodes else "no match", facts

    @cached_property
    def _current(self) -> Extractor:
        return Extractor.of(self.family)

    @cached_property
    def _known_good(self) -> list[Example]:
        baseline = baseline_of(self.family, now())
        return known_good(
            self.family, FamilyRunData(self.family, baseline.run) if baseline else None
        )


def _refuse_slow(selectors: dict[str, Selector], pages: list[Page]) -> None:
    for target in too_slow(selectors, pages):
        raise UsageError(f"{selectors[target]}: {TOO_SLOW}", "write a simpler one")
