"""Replay the Python of a change that edits a spider, on the fixtures that come with it."""

from webmend.history.cases import Cases
from webmend.project import Project
from webmend.repair.spiders.fixtures import callback_fixtures, replay_fixtures
from webmend.repair.spiders.source import literals_in, shape_of, with_literals
from webmend.review.drafts import CaseFiles, Draft, report_path
from webmend.review.merging import merged_source
from webmend.review.repository import Files, Repository
from webmend.review.scratch import family_of, overlaid

UNREVIEWED = (
    "{path} has an edit of more than the mended selectors, and webmend runs no unreviewed code; "
    "check the branch out, and run `webmend replay`"
)


def spider_failures(project: Project, files: Files, commit: str | None = None) -> list[str]:
    """With the commit that has these files, replay them as they would be after its merge."""
    code = {path: data for path, data in files.items() if path.endswith(".py") and data}
    if commit:
        code = {p: merged_source(Repository(project), p, commit) or code[p] for p in code}
    sites = {family_of(path).partition("/")[0] for path in files if path.startswith("fixtures/")}
    failures = []
    for site in sorted(sites - {""}) if code else ():
        with overlaid(project, site, files) as trial:
            fixtures = callback_fixtures(trial, site)
        for family, verdict in replay_fixtures(project.root, fixtures, code).items():
            failures += [f"{family}, {c.target.lstrip(':')}: {c.detail}" for c in verdict.failures]
    return failures


def pull_failures(project: Project, files: Files, commit: str) -> list[str]:
    """Replay a case's pull request. Any other edit of a spider is for the project's own CI."""
    cases = (case for case in Cases(project.state).all() if report_path(case.id) in files)
    draft = next(filter(None, (CaseFiles(project, case.id).draft() for case in cases)), None)
    if not (draft and draft.edits):
        return []
    for path, content in files.items():
        if path.endswith(".py") and content and not _differs_in_selectors(draft, path, content):
            return [UNREVIEWED.format(path=path)]
    return spider_failures(project, files, commit)


def _differs_in_selectors(draft: Draft, path: str, content: bytes) -> bool:
    """Tell whether a file is the draft's, but for other texts in the literals that it mended."""
    try:
        ours = with_literals(content, {e.number: e.new for e in draft.edits if e.path == path})
        drafted = draft.files[path]
        values = ([node.value for node in literals_in(source)] for source in (ours, drafted))
        return next(values) == next(values) and shape_of(ours) == shape_of(drafted)
    except (LookupError, SyntaxError, ValueError):
        return False
