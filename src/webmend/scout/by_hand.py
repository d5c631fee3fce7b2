"""These functions let an engineer run one probe, test a skill, or record a new skill."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pydantic import ValidationError

from webmend.crawl.fetcher import Fetcher, Guard, site_of
from webmend.errors import UsageError
from webmend.history.cases import SKILLS, Case, Cases
from webmend.history.tables import now
from webmend.project import Project
from webmend.project.base import suggest
from webmend.repair.submission import PERSON
from webmend.review.changes import offer, record_no_change
from webmend.review.drafts import Draft, NoChange
from webmend.review.markdown import block, document, prose
from webmend.scout.inputs.examples import KnownRecord
from webmend.scout.skill_draft import STOP, written_up
from webmend.skills import Library, Playbook, ProbeResult, Skill, Visitor, follow, observe
from webmend.skills.playbook import DeadEnd, ProbeName, Tested
from webmend.skills.probes import PROBES
from webmend.skills.skill import FrontMatter


@dataclass(frozen=True)
class Verified:
    name: str
    passed: bool
    reason: str
    url: str | None = None  # None if there was nothing to test it on


def run_probe(project: Project, name: str, url: str, guard: Guard | None = None) -> ProbeResult:
    probe = PROBES[_probe_name(name)]
    with visiting(project, url, guard) as visitor:
        return probe(visitor, url)


def verify(project: Project, name: str, target: KnownRecord | None) -> Verified:
    """Test a skill on the given page, or else on the project's site where it was learnt."""
    library = Library(project)
    try:
        skill = library.get(name)
    except UsageError as error:
        if not error.file:
            raise
        return Verified(name, False, error.located)
    if not (page := target or _known_page(project, skill)):
        return Verified(name, True, "well formed; give a URL and --examples to test it on a site")
    with visiting(project, page.url) as visitor:
        applies = skill.playbook.applies_to(observe(visitor, page.url))
        result = follow(skill, visitor, page.url, list(page.values.values()))
    if applies or not target:  # A page of another kind says nothing about the skill.
        library.record(skill, passed=result.found, reason=result.summary)
    return Verified(name, result.found, result.summary, page.url)


def record_skill(
    project: Project,
    name: str,
    description: str,
    page: KnownRecord,
    checks: Sequence[str],
    dead_ends: Sequence[str],
    *,
    guard: Guard | None = None,
    author: str = PERSON,
) -> Case:
    """Offer a skill for pages with this page's signals, provided that it works on this page."""
    try:
        front = FrontMatter(name=name, description=description)
    except ValidationError:
        fix = "use a-z, 0-9 and single hyphens, and describe it in 1,024 characters with no < or >"
        raise UsageError("the skill's name or description is not valid", fix) from None
    pairs = (end.partition("=") for end in dead_ends)
    ends = [DeadEnd(probe=_probe_name(probe), why=why) for probe, _, why in pairs]
    probes = list(map(_probe_name, checks))
    with visiting(project, page.url, guard) as visitor:
        signals = sorted(observe(visitor, page.url))
        target = f"a page that shows {', '.join(signals)}"
        tested = Tested(on=now().date(), target=target, site=site_of(project, page.url))
        playbook = Playbook(
            applies=signals,
            inputs=["a URL", "its known-good values"],
            checks=probes,
            stop=STOP,
            dead_ends=ends,
            tested=tested,
        )
        skill = written_up(front, playbook)
        result = follow(skill, visitor, page.url, list(page.values.values()))
    case = Cases(project.state).open("skill", SKILLS, name, f"recorded by the {author}")
    if not result.found:
        report = document(prose(result.summary))
        return record_no_change(project, case, NoChange(result.summary, report))
    report = document(f"It was verified: {prose(result.summary)}.", block(skill.markdown()))
    draft = Draft(title=f"Record the skill {name}", report=report, files=skill.files())
    return offer(project, case, draft)


@contextmanager
def visiting(project: Project, url: str, guard: Guard | None = None) -> Iterator[Visitor]:
    """Yield a visitor that uses the login and pace of the URL's site, if the project has it."""
    with Fetcher(project, site_of(project, url), guard=guard, trial=True) as fetcher:
        yield Visitor(fetcher)


def _known_page(project: Project, skill: Skill) -> KnownRecord | None:
    """Return a fixture's record with only its text fields, since prices and stock change."""
    site = skill.playbook.tested.site
    for family in project.families(site) if site in project.site_names() else ():
        lasting = [name for name, field in family.schema().fields.items() if field.kind.is_text]
        for recorded in (fixture.recorded for fixture in family.fixtures()):
            if recorded.records:
                return KnownRecord(
                    recorded.url, {name: recorded.records[0].get(name) for name in lasting}
                )
    return None


def _probe_name(name: str) -> ProbeName:
    if found := next((probe for probe in PROBES if probe == name.replace("-", "_")), None):
        return found
    raise UsageError(f"there is no probe '{name}'", suggest(name, PROBES))
