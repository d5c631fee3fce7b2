"""One investigation, from its case to a change in review or an account of why there is none."""

from collections.abc import Callable

from webmend.crawl.fetcher import Fetcher
from webmend.errors import UsageError
from webmend.extract.values.context import NO_LOCALE
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Project
from webmend.project.secrets import scrub_text
from webmend.project.site import Site
from webmend.repair.llm import Client, NoAnswerError
from webmend.repair.proposers.interface import UnavailableError
from webmend.review.changes import offer, record_impasse
from webmend.review.drafts import Dossier, Draft, Impasse
from webmend.review.repository import Repository
from webmend.scout import report
from webmend.scout.approach import Approach
from webmend.scout.entry import OPEN, LoginError, enter, locale_of
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.investigation import Investigation, Notebook, StopError
from webmend.scout.lesson import lesson_of
from webmend.scout.model.agent import Agent
from webmend.scout.model.describing import draft_schema
from webmend.scout.paths.explorer import Explorer
from webmend.scout.search import search
from webmend.skills import Budget, BudgetError, Library, Skill, Visitor, observe


def scout(
    project: Project, assignment: Assignment, progress: Callable[[str], None] = lambda _: None
) -> Case:
    site = assignment.first_draft(project)
    _check_usage(project, assignment)
    case = assignment.handed_over or Cases(project.state).open(
        "skill", assignment.site, assignment.family, f"scouting {assignment.url}"
    )
    notebook = Notebook(progress)
    with lock(project.state, f"case-{case.id}"):
        try:
            return offer(project, case, _investigate(project, assignment, case, site, notebook))
        except BudgetError as error:
            stop = StopError(str(error), "a larger --max-pages or --max-seconds")
        except (NoAnswerError, UnavailableError) as error:
            stop = StopError(f"the model gave no result ({error})", "--schema and --examples")
        except StopError as error:
            stop = error
        except UsageError as error:
            _give_up(project, case, StopError(error.problem, f"you to {error.fix}"), notebook)
            raise
        return _give_up(project, case, stop, notebook)


def _check_usage(project: Project, assignment: Assignment) -> None:
    """What would spoil the end of a long investigation is refused before its start."""
    Repository(project)
    Library(project).all()
    if not assignment.schema and not (assignment.description and _model(project, None)):
        fix = "pass --schema FILE, or --describe TEXT with a model's key in ANTHROPIC_API_KEY"
        raise UsageError("there is no schema, and no model to draft one from a description", fix)
    has_selectors = any(
        family.site == assignment.site
        for family in project.families()
        if family.selectors.versions()
    )
    if has_selectors and not assignment.handed_over:
        fix = "choose another name, or hand one of its cases over with --case ID"
        raise UsageError(f"the site '{assignment.site}' has selectors already", fix)


def _investigate(
    project: Project, assignment: Assignment, case: Case, site: Site, notebook: Notebook
) -> Draft:
    budget, schema = Budget(assignment.max_pages, assignment.max_seconds), assignment.schema
    if not schema and (client := _model(project, case.id)):
        schema = draft_schema(client, assignment)
    assert schema
    while True:  # twice at most, since a site with a login raises no LoginError
        with Fetcher(project, assignment.site, draft=site, trial=True) as fetcher:
            visitor = Visitor(fetcher, budget)
            try:
                return _draft(
                    Investigation(project, assignment, case.id, site, visitor, notebook, schema)
                )
            except LoginError as wall:
                site = site.model_copy(update={"login": wall.login})


def _draft(inquiry: Investigation) -> Draft:
    assignment, explorer = inquiry.assignment, Explorer(inquiry)
    enter(inquiry, [assignment.url, *(example.url for example in assignment.examples[:1])])
    first = inquiry.visitor.get(assignment.url).page
    locale = inquiry.site.locale or locale_of(first, inquiry.schema)
    inquiry.site = inquiry.site.model_copy(update={"locale": locale})
    inquiry.examples = [known.typed(inquiry.schema, locale) for known in assignment.examples]
    signals = observe(inquiry.visitor, _telling_page(inquiry, explorer))
    approach = search(inquiry, explorer, signals)
    if not approach and (client := _model(inquiry.project, inquiry.case_id)):
        approach = Agent(inquiry, explorer, client).run(signals)
    _record_skills(inquiry, approach)
    if not approach:
        raise _stop(inquiry)
    skill = _unless_in_review(inquiry, lesson_of(inquiry, signals, approach.source.probe))
    return Draft(
        title=f"{'Rebuild' if assignment.handed_over else 'Add'} the site {assignment.site}",
        report=report.findings(inquiry, approach, skill),
        files=approach.blueprint.files() | (skill.files() if skill else {}),
    )


def _model(project: Project, case_id: str | None) -> Client | None:
    is_allowed = not {"model", "claude"}.isdisjoint(project.policy().proposers)
    return Client.of(project, case_id) if is_allowed else None


def _telling_page(inquiry: Investigation, explorer: Explorer) -> str:
    """One that holds a record, as far as can be told. A wall may stand before such pages only."""
    if inquiry.examples and inquiry.visitor.get(inquiry.examples[0].url).outcome in OPEN:
        return inquiry.examples[0].url
    survey = explorer.plain
    walled = [url for url, fetched in survey.barred.items() if fetched.outcome.endswith("_wall")]
    if len(walled) > max(1, len(survey.stops) / 4):
        enter(inquiry, [inquiry.assignment.url, walled[0]])
        del explorer.plain
    return explorer.plain.varied()[0]


def _record_skills(inquiry: Investigation, approach: Approach | None) -> None:
    last = {step.name: step for step in inquiry.notebook.steps}
    uses = {
        s.name: (s, last[probe]) for probe, s in inquiry.notebook.followed.items() if probe in last
    }
    for skill, step in uses.values():
        is_winner = approach is not None and approach.source.probe in skill.playbook.checks
        where = {"site": inquiry.assignment.site, "case_id": inquiry.case_id}
        inquiry.library.record(skill, passed=is_winner or step.passed, reason=step.summary, **where)


def _unless_in_review(inquiry: Investigation, skill: Skill) -> Skill | None:
    """Two changes to one skill could not both be merged."""
    project = inquiry.project
    waiting = (
        c for c in Cases(project.state).live() if c.state == "in_review" and c.id != inquiry.case_id
    )
    drafts = filter(None, (Dossier(project, case.id).draft() for case in waiting))
    return None if any(draft.files.keys() & skill.files().keys() for draft in drafts) else skill


def _stop(inquiry: Investigation) -> StopError:
    steps = inquiry.notebook.steps
    proved = {step.name for step in steps if step.passed}
    furthest = [step for step in steps if not step.passed and step.name in proved]
    if doubt := next((step for step in steps if NO_LOCALE in step.summary), None):
        return StopError(doubt.summary.partition("; ")[0], _a_locale(inquiry.assignment))
    if furthest:
        needs = (
            "an example from a page that fails, a schema that does not require what some "
            "pages lack, or a start URL that leads to the records"
        )
        return StopError(furthest[0].summary, needs)
    if inquiry.examples:
        why = next((step.summary for step in steps if step.name == "html"), "")
        needs = "examples as their pages show them today, with every required field"
        if any(f.type == "datetime" and f"{n} '" in why for n, f in inquiry.schema.fields.items()):
            needs += f"; for a date in figures, {_a_locale(inquiry.assignment)}"
        return StopError(f"no source gives the examples' values ({why})", needs)
    return StopError(
        "the site has no structured data that gives the required fields",
        "--examples with one page and its values, or a model",
    )


def _a_locale(assignment: Assignment) -> str:
    site = f"{{start_urls: ['{assignment.url}'], families: {{page: {{match: ^/}}}}, locale: en-GB}}"
    return f"the site's locale: commit spiders/{assignment.site}.yaml with {site}, or the like"


def _give_up(project: Project, case: Case, stop: StopError, notebook: Notebook) -> Case:
    """An earlier change for this case is withdrawn: it is not what was asked for now."""
    reason = scrub_text(f"{stop}; it needs {stop.needs}")
    case = record_impasse(
        project, case, Impasse(reason, report.account(str(stop), stop.needs, notebook))
    )
    Repository(project).drop(case.branch)
    return Cases(project.state).update(case, branch=None)
