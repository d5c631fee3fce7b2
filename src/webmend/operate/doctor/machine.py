"""Check git, the state folder, the browser, model and forge. Only the forge is contacted."""

import os
import shutil

from webmend.crawl.retrieval.engines import BROWSER_HINT, find_browser
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import TABLES
from webmend.operate.doctor.diagnoses import Diagnoses
from webmend.operate.doctor.files import python_spiders
from webmend.project import Project
from webmend.repair.llm import Client
from webmend.review.gitcommand import require_recent_git
from webmend.review.pulls.readiness import readiness
from webmend.review.repository import Repository

FOLDERS = ("spiders", "selectors", "fixtures", "repair", "skills", "datasets")
LITTLE_SPACE = 500 * 2**20


def git_version(project: Project, diagnoses: Diagnoses) -> None:
    if shutil.which("git"):  # The next check says whether a project can do without.
        require_recent_git()


def repository(project: Project, diagnoses: Diagnoses) -> None:
    try:
        git = Repository(project)
        diagnoses.add("ok", f"changes start from {git.base}")
    except UsageError as error:
        if project.site_names() or project.families() or not python_spiders(project):
            raise
        diagnoses.add("note", f"{error.problem}, but watching spiders needs none", error.fix)
        return
    if project.state.is_relative_to(project.root):
        state = project.relative(project.state)
        if not git.repo.ignored(f"{project.state}/ledger"):
            problem = f"git does not ignore {state}/, which holds scraped pages"
            diagnoses.add("fault", problem, f"add the line {state}/ to .gitignore")
        if git.run("ls-files", "--", str(project.state)):
            diagnoses.add("fault", f"git tracks {state}/", f"run `git rm -r --cached {state}`")
    if not git.base_is_here():
        problem = f"{git.base} is not checked out, so crawls from here miss approved changes"
        diagnoses.add("note", problem, f"run `git switch {git.base}`")
    if git.run("status", "--porcelain", "--", *(str(project.root / name) for name in FOLDERS)):
        problem = "some files are not committed: crawls read them, but changes start without them"
        diagnoses.add("note", problem, "see `git status`, and commit them")


def state(project: Project, diagnoses: Diagnoses) -> None:
    folder = next(path for path in (project.state, *project.state.parents) if path.exists())
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        fix = "make it writable, or name another folder in WEBMEND_STATE"
        raise UsageError("is not a writable folder", fix, folder)
    if (ledger := Ledger(project.state)).folder.exists():
        for table in TABLES:
            diagnoses.attempt(ledger.query, f"SELECT count(*) FROM {table.table}")
        for path in sorted(ledger.folder.glob("*/*.damaged")):
            fix = "restore it from a backup, or delete it"
            diagnoses.add("fault", "is damaged, and was set aside", fix, path)
        diagnoses.attempt(Cases(project.state).all)
    free = shutil.disk_usage(folder).free
    if free < LITTLE_SPACE:
        fix = "free some space, or shorten `retention` in repair/policy.yaml"
        diagnoses.add("note", f"only {free >> 20} MB of the disk are free", fix)
    else:
        diagnoses.add("ok", f"{project.state} can be written, with {free / 2**30:.0f} GB free")


def browser(project: Project, diagnoses: Diagnoses) -> None:
    if found := find_browser():
        diagnoses.add("ok", found)
    else:
        diagnoses.add(
            "note", "no browser was found, so pages that need scripts will fail", BROWSER_HINT
        )
    for name, site in project.readable_sites().items():
        for key, engine in site.browsers.items():
            is_needed = engine.executable or site.browsers == site.engines
            if is_needed and not find_browser(os.path.expandvars(engine.executable or "")):
                problem = f"engine '{key}' finds no browser"
                diagnoses.add("fault", problem, BROWSER_HINT, project.site_path(name))


def model(project: Project, diagnoses: Diagnoses) -> None:
    policy = project.policy()
    if not policy.asks_a_model:
        diagnoses.add("ok", "the policy uses no model")
        return
    Client.of(project)  # This raises if an endpoint's package is missing.
    for endpoint in policy.model.endpoints:
        if endpoint.key is not None:
            diagnoses.add("ok", f"{endpoint.model} is set up (no request was sent to it)")
        else:
            problem = f"{endpoint.model} has no key, so it is not asked for repairs"
            fix = f"export {endpoint.key_variable}=..."
            diagnoses.add("note" if "builtin" in policy.proposers else "fault", problem, fix)


def forge(project: Project, diagnoses: Diagnoses) -> None:
    if not (settings := project.policy().forge):
        diagnoses.add("ok", "no forge is set, so changes are reviewed with `webmend review`")
        return
    for finding in readiness(project, settings):
        diagnoses.add(*finding)
