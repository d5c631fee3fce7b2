"""One investigation, from its case to a change in review or an account of why there is none."""

from collections.abc import Callable

from webmend.crawl.fetcher import Fetcher
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.project import Project
from webmend.project.secrets import scrub_text
from webmend.project.site import Site
from webmend.review.changes import offer, record_impasse
from webmend.review.drafts import Dossier, Draft, Impasse
from webmend.review.repository import Repository
from webmend.scout import report
from webmend.scout.approach import Approach
from webmend.scout.entry import LoginError, enter, locale_of
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.investigation import Investigation, Notebook, StopError
from webmend.scout.lesson import lesson_of
from webmend.scout.paths.explorer import Explorer
from webmend.scout.search import observe, search
from webmend.skills import Budget, BudgetError, Library, Skill, Visitor


def scout(
    project: Project, assignment: Assignment, progress: Callable[[str], None] = lambda _: None
) -> Case:
    site, cases = assignment.first_draft(project), Cases(project.state)
    Repository(project)  # without one there is no change to open, so say that now
    Library(project).all()
    reason = f"scouting {assignment.url}"
    case = assignment.handed_over or cases.open("skill", assignment.site, assignment.family, reason)
    notebook, budget = Notebook(progress), Budget(assignment.max_pages, assignment.max_seconds)

    def investigate(site: Site) -> Draft:
        with Fetcher(project, assignment.site, draft=site, trial=True) as fetcher:
            visitor = Visitor(fetcher, budget)
            return _draft(Investigation(project, assignment, case.id, site, visitor, notebook))

    with lock(project.state, f"case-{case.id}"):
        try:
            try:
                return offer(project, case, investigate(site))
            except LoginError as wall:
                return offer(
                    project, case, investigate(site.model_copy(update={"login": wall.login}))
                )
        except BudgetError as error:
            stop = StopError(str(error), "a larger --max-pages or --max-seconds")
        except StopError as error:
            stop = error
        return _give_up(project, case, stop, notebook)


def _draft(inquiry: Investigation) -> Draft:
    assignment, explorer = inquiry.assignment, Explorer(inquiry)
    enter(inquiry, [assignment.url, *(example.url for example in assignment.examples[:1])])
    locale = inquiry.site.locale or locale_of(inquiry.visitor.get(assignment.url).page)
    inquiry.site = inquiry.site.model_copy(update={"locale": locale})
    assert assignment.schema
    inquiry.schema = assignment.schema
    inquiry.examples = [known.typed(inquiry.schema, locale) for known in assignment.examples]
    signals = observe(inquiry, _telling_page(inquiry, explorer))
    approach = search(inquiry, explorer, signals)
    _record_skills(inquiry, approach)
    if not approach:
        raise _stop(inquiry)
    skill = _unless_in_review(inquiry, lesson_of(inquiry, signals, approach))
    return Draft(
        title=f"{'Rebuild' if assignment.handed_over else 'Add'} the site {assignment.site}",
        report=report.findings(inquiry, approach, skill),
        files=approach.blueprint.files() | (skill.files() if skill else {}),
    )


def _telling_page(inquiry: Investigation, explorer: Explorer) -> str:
    """One that holds a record, as far as can be told. A wall may stand before such pages only."""
    if inquiry.examples:
        return inquiry.examples[0].url
    walled = [url for url, f in explorer.plain.barred.items() if f.outcome.endswith("_wall")]
    if len(walled) > 1:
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
    if furthest:
        needs = "an example from a page that fails, or a start URL that leads to the records"
        return StopError(furthest[0].summary, needs)
    if inquiry.examples:
        why = next((step.summary for step in steps if step.name == "html"), "")
        return StopError(
            f"no source gives the examples' values ({why})",
            "examples as their pages show them today, with every required field",
        )
    return StopError(
        "the site has no structured data that gives the required fields",
        "--examples with one page and its values, or a model",
    )


def _give_up(project: Project, case: Case, stop: StopError, notebook: Notebook) -> Case:
    """An earlier change for this case is withdrawn: it is not what was asked for now."""
    reason = scrub_text(f"{stop}; it needs {stop.needs}")
    case = record_impasse(
        project, case, Impasse(reason, report.account(str(stop), stop.needs, notebook))
    )
    Repository(project).drop(case.branch)
    return Cases(project.state).update(case, branch=None)
