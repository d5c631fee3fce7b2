"""Each tool calls one job and frames its result. The assistant reads the docstrings."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import BaseModel

from webmend.crawl.fetcher import site_of
from webmend.crawl.guard import Guard
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate import loop
from webmend.operate.kept_pages import KeptPages
from webmend.operate.notify import exchange
from webmend.operate.status import status
from webmend.project import Project
from webmend.repair.proposers.answer import SelectorAnswer, TargetAnswer
from webmend.repair.strategy.model import StrategyAnswer
from webmend.repair.submission import ASSISTANT
from webmend.review.summary import summarize_case
from webmend.scout import by_hand
from webmend.scout.inputs.examples import KnownRecord
from webmend.secrets import scrub_text, scrub_url
from webmend.skills import Library
from webmend.skills.playbook import DeadEnd, ProbeName

LISTED = 50


def as_data(result: object) -> str:
    """Frame a result as JSON with no `<`, so that no page's text can end the frame."""
    text = scrub_text(json.dumps(result, ensure_ascii=False, default=str))
    return "<data>\n" + text.replace("<", "\\u003c") + "\n</data>"


@dataclass(frozen=True)
class AssistantTools:
    root: Path
    allowed: Sequence[str]

    @property
    def project(self) -> Project:
        """Open the project for each call, since its files change while the server runs."""
        return Project(self.root)

    def status(self) -> str:
        """Show every site's health and what needs attention, ending the cases that are fixed."""
        loop.resolve_fixed_cases(self.project)
        return as_data(asdict(status(self.project)))

    def list_cases(self, site: str | None = None) -> str:
        """Open a case for each break that the last crawls show, and list the live cases."""
        found = loop.detect_breaks(self.project, site)
        cases = [case.summary() for case in found.cases]
        return as_data({"cases": cases, "errors": [str(error) for error in found.errors]})

    def show_case(self, case: str) -> str:
        """Show a case's state, the report of what was tried, and the diff of its change."""
        shown = summarize_case(self.project, case)
        return as_data(shown.case.summary() | {"report": shown.report, "diff": shown.diff})

    def get_packet(self, case: str) -> str:
        """Get all that is needed to repair a case: the schema, pages, targets and shortlists.

        Give the answer that it asks for to submit_selectors or submit_strategy.
        """
        return loop.packet_of(self.project, case)

    def list_pages(self, family: str, offset: int = 0) -> str:
        """List the kept pages of a family, given as SITE/FAMILY: known-good, failed and passed."""
        pages = self._kept(family).pages
        listed = [{"page": p.id, "url": p.url, "is": p.kind} for p in pages[offset:][:LISTED]]
        return as_data({"total": len(pages), "pages": listed})

    def view_page(self, family: str, page: str, around: str | None = None) -> str:
        """Show a compact view of a kept page, by its id from list_pages.

        The first two matches of the XPath `around` are shown whole.
        """
        return scrub_text(self._kept(family).view(page, around))

    def try_selectors(self, family: str, answers: list[TargetAnswer]) -> str:
        """Try selectors on a family's kept pages, and see their matches, values and failed checks.

        A target is a field's name, "follow:<name>" or ":rows". Nothing is saved. The gate checks
        more than this, and it keeps the old selectors for the known-good pages if it must.
        """
        return as_data(self._kept(family).trial(SelectorAnswer(answers=answers)))

    def search_skills(self, words: str = "", signals: Sequence[str] = ()) -> str:
        """Find playbooks by words, or by the signals that the probe `fetch` gave; else list all."""
        library = Library(self.project)
        ranked = [skill for skill, _ in library.search(words, set(signals))]
        return as_data([one.summary() for one in (ranked if words or signals else library.all())])

    def show_skill(self, name: str) -> str:
        """Read a playbook, which the project's people have reviewed."""
        return Library(self.project).get(name).markdown()

    def run_probe(self, probe: ProbeName, url: str) -> str:
        """Ask one question of a live page, at its site's pace. Start with `fetch`."""
        return as_data(by_hand.run_probe(self.project, probe, url, self._guard(url)).plain())

    def submit_selectors(self, case: str, answers: list[TargetAnswer]) -> str:
        """Send selectors through the gate. If they pass, a change opens for a person to review.

        The built-in proposer takes the targets that you leave out. A refusal gives its reason.
        """
        return self._submit(case, SelectorAnswer(answers=answers), ["selectors"])

    def submit_strategy(self, case: str, answer: StrategyAnswer) -> str:
        """Try a way to retrieve a case's pages. If it passes, a change opens for review.

        A case of the kind "selectors" takes one too, as when its list now needs a click.
        """
        return self._submit(case, answer, loop.REPAIR_KINDS)

    def submit_skill(
        self,
        name: str,
        description: str,
        url: str,
        values: dict[str, str],
        checks: list[ProbeName],
        dead_ends: Sequence[DeadEnd] = (),
    ) -> str:
        """Draft a playbook for pages like this one. It opens for review if its probes, run in
        order, find these known values on the page."""
        ends = [f"{end.probe}={end.why}" for end in dead_ends]
        page, guard = KnownRecord(url, dict(values)), self._guard(url)
        case = by_hand.record_skill(
            self.project, name, description, page, checks, ends, guard=guard, author=ASSISTANT
        )
        return self._outcome(case.id)

    def _kept(self, family: str) -> KeptPages:
        return KeptPages(self.project.family(family))

    def _submit(self, case: str, answer: BaseModel, kinds: Sequence[str]) -> str:
        if (label := Cases(self.project.state).get(case).label) not in kinds:
            raise UsageError(f"{case} is a case of the kind {label}", "see show_case")
        text = answer.model_dump_json(by_alias=True, exclude_none=True)
        loop.take_text(self.project, case, text, ASSISTANT)
        return self._outcome(case)

    def _outcome(self, case: str) -> str:
        notes = exchange(self.project)  # This opens the pull request, if the project has a forge.
        return as_data(Cases(self.project.state).get(case).summary() | {"notes": notes})

    def _guard(self, url: str) -> Guard:
        """A page may talk the assistant into any address, so only the site's own are exempt."""
        name = site_of(self.project, url)
        guard = Guard(self.allowed, self.project.site(name) if name else None)
        if reason := guard(url):
            fix = "a person can start the server with --allow HOST"
            raise UsageError(f"{scrub_url(url)} is refused: {reason}", fix)
        return guard
