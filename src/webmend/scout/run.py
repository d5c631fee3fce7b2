"""This module runs one investigation, which ends in a change for review or a reason for none."""

from collections.abc import Callable
from itertools import islice
from os.path import relpath
from shlex import join

from webmend.crawl.fetcher import Fetcher
from webmend.errors import UsageError
from webmend.fieldtypes.values import NO_LOCALE
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Project
from webmend.project.schema import Schema
from webmend.project.site import Site
from webmend.repair.llm import Client, NoAnswerError
from webmend.repair.proposers.interface import UnavailableError
from webmend.review.changes import offer, record_no_change
from webmend.review.drafts import CaseFiles, Draft, NoChange
from webmend.review.repository import Repository
from webmend.scout import proving, report
from webmend.scout.entry import LoginError, enter, locale_by_dates, locale_of
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import KnownRecord
from webmend.scout.investigation import DeadEndError, Investigation, StepLog, StopError
from webmend.scout.model import Agent, draft_schema
from webmend.scout.paths.explorer import Explorer
from webmend.scout.precedents import precedents
from webmend.scout.skill_draft import draft_skill
from webmend.scout.solution import Solution, try_source
from webmend.scout.source import CHEAPEST_FIRST, Source
from webmend.scout.unfinished import EditedDraft, save
from webmend.secrets import scrub_text
from webmend.skills import BudgetError, FetchBudget, Library, Skill, Visitor, observe
from webmend.skills.playbook import ProbeName
from webmend.skills.visitor import OPEN

A_LOCALE = "the site's locale, such as --locale en-GB"


def scout(
    project: Project,
    assignment: Assignment,
    progress: Callable[[str], None] = lambda _: None,
    draft: EditedDraft | None = None,
) -> Case:
    """Investigate the site or, given a `draft` that an earlier scout left, go on from that."""
    site = assignment.first_draft(project)
    _check_usage(project, assignment)
    case = assignment.handed_over or Cases(project.state).open(
        "skill", assignment.site, assignment.family, f"scouting {assignment.url}"
    )
    log = StepLog(progress)
    with lock(project.state, f"case-{case.id}"):
        try:
            if draft:
                return offer(project, case, draft.finish(assignment))
            return offer(project, case, _investigate(project, assignment, case, site, log))
        except StopError as error:
            stop = error
        except UsageError as error:
            _give_up(project, case, StopError(error.problem, f"you to {error.fix}"), log)
            raise
        if folder := draft.folder if draft else stop.folder:
            own = ["--case", case.id] if assignment.handed_over else []
            stop.command = join(["webmend", "scout", case.site, "--draft", relpath(folder), *own])
        return _give_up(project, case, stop, log)


def _check_usage(project: Project, assignment: Assignment) -> None:
    """Refuse at the start whatever would spoil the end of a long investigation."""
    Repository(project)
    Library(project).all()
    if not assignment.schema and not (assignment.description and _model(project, None)):
        fix = "pass --schema FILE, or --describe TEXT with a model's key in ANTHROPIC_API_KEY"
        raise UsageError("there is no schema, and no model to draft one from a description", fix)
    taken = {family.site for family in project.families() if family.selectors.versions()}
    if assignment.site in taken and not assignment.handed_over:
        fix = "choose another name, or hand one of its cases over with --case"
        raise UsageError(f"the site '{assignment.site}' has selectors already", fix)


def _investigate(
    project: Project, assignment: Assignment, case: Case, site: Site, log: StepLog
) -> Draft:
    budget = FetchBudget(assignment.page_budget, assignment.max_seconds)
    while True:  # This runs twice at most, since a site with a login raises no LoginError.
        guard = assignment.guard
        with Fetcher(project, assignment.site, draft=site, guard=guard, trial=True) as fetcher:
            visitor, schema = Visitor(fetcher, budget), assignment.schema or Schema()
            investigation = Investigation(project, assignment, case.id, site, visitor, log, schema)
            try:
                return _draft(investigation)
            except LoginError as wall:
                site = site.model_copy(update={"login": wall.login})
                continue
            except BudgetError as error:
                stop = StopError(str(error), "a larger --max-pages or --max-seconds")
            except (NoAnswerError, UnavailableError) as error:
                stop = StopError(f"the model gave no result ({error})", "--schema and --examples")
            except StopError as error:
                stop = error
            if investigation.best:
                stop.best, stop.folder = investigation.best, save(investigation, investigation.best)
            raise stop


def _draft(investigation: Investigation) -> Draft:
    assignment = investigation.assignment
    enter(investigation, [assignment.url, *(example.url for example in assignment.examples[:1])])
    if not assignment.schema and (client := _model(investigation.project, investigation.case_id)):
        investigation.schema = draft_schema(client, assignment)
    solutions: dict[str, Solution] = {}
    skills = []
    for name, kind in assignment.families.items():
        investigation.family_name, investigation.best = name, None
        investigation.schema = kind.schema or investigation.schema
        _take_examples(investigation, kind.examples)
        explorer = Explorer(investigation)
        signals = observe(investigation.visitor, _record_page(investigation, explorer))
        solution = search(explorer, signals)
        if not solution and (client := _model(investigation.project, investigation.case_id)):
            solution = Agent(investigation, explorer, client).run(signals)
        _record_skills(investigation, solution)
        if not solution:
            stop = _stop(investigation)
            if untried := [
                other for other in assignment.families if other not in (*solutions, name)
            ]:
                stop.needs += f". The draft lacks {', '.join(untried)}, which would have come next"
            raise stop
        solutions[name], investigation.routes[name] = solution, solution.route
        skills.append(draft_skill(investigation, signals, solution.source.probe))
    skill = _unless_in_review(investigation, skills[0])
    return Draft(
        title=assignment.title,
        report=report.findings(investigation, solutions, skill),
        files=solutions[name].site_draft.files() | (skill.files() if skill else {}),
    )


def _take_examples(investigation: Investigation, examples: list[KnownRecord]) -> None:
    """Settle the site's locale, and read the examples' values in it."""
    first = investigation.visitor.get(investigation.assignment.url).page
    locale = investigation.site.locale or locale_of(first, investigation.schema)
    investigation.examples = [known.typed(investigation.schema, locale) for known in examples]
    if locale in (None, "en") and (proven := locale_by_dates(investigation)):
        locale = proven
        investigation.log.notes.append(f"by the order of an example's date, the locale is {locale}")
    investigation.site = investigation.site.model_copy(update={"locale": locale})


def _model(project: Project, case_id: str | None) -> Client | None:
    return Client.of(project, case_id) if project.policy().asks_a_model else None


def _record_page(investigation: Investigation, explorer: Explorer) -> str:
    """Return a URL that probably holds a record, passing any wall that guards only such pages."""
    examples = investigation.examples
    if examples and investigation.visitor.get(examples[0].url).outcome in OPEN:
        return examples[0].url
    survey = explorer.plain.walk()
    walled = [
        url for url, fetched in survey.unretrieved.items() if fetched.outcome.endswith("_wall")
    ]
    if len(walled) > max(1, len(survey.visited) / 4):
        enter(investigation, [investigation.assignment.url, walled[0]])
        del explorer.plain
    return explorer.plain.walk().varied()[0]


def _record_skills(investigation: Investigation, solution: Solution | None) -> None:
    last = {step.name: step for step in investigation.log.steps}
    uses = {
        s.name: (s, last[probe]) for probe, s in investigation.log.followed.items() if probe in last
    }
    for skill, step in uses.values():
        is_winner = solution is not None and solution.source.probe in skill.playbook.checks
        where = {"site": investigation.assignment.site, "case_id": investigation.case_id}
        investigation.library.record(
            skill, passed=is_winner or step.passed, reason=step.summary, **where
        )


def _unless_in_review(investigation: Investigation, skill: Skill) -> Skill | None:
    """Return None if a change in review touches this skill, as both could not be merged."""
    project, own = investigation.project, investigation.case_id
    waiting = (case.id for case in Cases(project.state).live() if case.state == "in_review")
    drafts = filter(None, (CaseFiles(project, one).draft() for one in waiting if one != own))
    return None if any(draft.files.keys() & skill.files().keys() for draft in drafts) else skill


def _stop(investigation: Investigation) -> StopError:
    if best := investigation.best:
        why = str(best.dead_end)
        return StopError(why, A_LOCALE if NO_LOCALE in why else best.dead_end.needs)
    if not investigation.examples:
        return StopError(
            "the site has no structured data that gives the required fields",
            "--examples with one page and its values, or a model",
        )
    # The page itself says most, unless only a browser can show it.
    said = {step.name: step.summary for step in reversed(investigation.log.steps)}
    why = said.get("render" if said.get("html", "").startswith("empty") else "html", "")
    needs = "the address of a page that shows the example, and its values as they are today"
    needs = A_LOCALE if NO_LOCALE in why else needs
    return StopError(f"no source gives the examples' values ({why})", needs)


def _give_up(project: Project, case: Case, stop: StopError, log: StepLog) -> Case:
    """Record why there is no change, and withdraw the case's earlier one, which is out of date."""
    reason = scrub_text(f"{stop}; it needs {stop.needs}")
    reason += f". To go on from its draft, edit that and run: {stop.command}" * bool(stop.command)
    account = report.account(str(stop), stop.needs, log, stop.best, stop.command)
    case = record_no_change(project, case, NoChange(reason, account))
    Repository(project).drop(case.branch)
    return Cases(project.state).update(case, branch=None)


def search(explorer: Explorer, signals: set[str]) -> Solution | None:
    investigation = explorer.investigation
    skills = investigation.consult(signals, investigation.assignment.description)
    order = _order(skills)
    if not investigation.examples:
        return _first(explorer, order, proving.from_names)
    for source in islice(precedents(investigation, skills), 1):
        investigation.log.note("precedent", f"the selectors of {source.precedent} fit the examples")
        try:
            return try_source(explorer, source)
        except DeadEndError as dead_end:
            investigation.log.note("precedent", str(dead_end), passed=False)
            investigation.best = None
    solution = _first(explorer, order, proving.from_examples)
    # A listing's row may lack values that the record's own page has.
    best = investigation.best
    if solution or (best and not (best.route.source.layout.rows and best.route.source.faults)):
        return solution
    return _first(explorer, order, proving.from_moved_examples)


def _order(skills: list[Skill]) -> list[ProbeName]:
    """Order the sources to try. A skill's dead ends come late, in case the skill is wrong."""
    playbooks = [skill.playbook for skill in skills]
    named = {probe for playbook in playbooks for probe in playbook.checks}
    postponed = {e.probe for one in playbooks for e in one.dead_ends if e.probe not in one.checks}
    first = named - postponed
    return sorted(
        CHEAPEST_FIRST, key=lambda p: (p not in first, p in proving.IN_BROWSER, p in postponed)
    )


def _first(
    explorer: Explorer, order: list[ProbeName], prove: Callable[[Explorer, ProbeName], Source]
) -> Solution | None:
    log = explorer.investigation.log
    for probe in order:
        try:
            source = prove(explorer, probe)
            log.note(probe, f"gives {', '.join(source.layout.fields)}")
            return try_source(explorer, source)
        except DeadEndError as dead_end:
            log.note(probe, str(dead_end), passed=False)
    return None
