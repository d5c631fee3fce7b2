"""Check that a repository is set up for pull requests, changing nothing on the forge."""

from collections.abc import Iterator
from typing import Literal

from webmend.errors import UsageError
from webmend.project import Project
from webmend.project.forge import ForgeSettings
from webmend.review.forges import STATUS, Forge, ForgeError
from webmend.review.gitcommand import GitError
from webmend.review.merging import ROLLOUT, unshared
from webmend.review.pulls.held import held_changes
from webmend.review.pulls.remote import Remote
from webmend.review.pulls.syncing import connected
from webmend.review.repository import Repository

ReadinessNote = tuple[Literal["ok", "note", "fault"], str, str]  # with a message and its fix
SCOPES = {
    "github": "write access to contents, pull requests and commit statuses",
    "gitea": "the scopes write:repository and write:issue",
}


def readiness(project: Project, settings: ForgeSettings) -> Iterator[ReadinessNote]:
    usual = f"check `forge` in repair/policy.yaml, {settings.token_variable} and `git remote`"
    try:
        with connected(project, settings) as forge:
            remote = Remote(Repository(project))
            remote.fetch()
            yield from _rights(remote, forge)
            remote.base_tip()
            yield from _base(remote, forge)
    except (ForgeError, GitError) as error:
        yield "fault", error.problem if isinstance(error, GitError) else str(error), usual
    except UsageError as error:
        yield "fault", error.problem, error.fix


def _rights(remote: Remote, forge: Forge) -> Iterator[ReadinessNote]:
    settings, repository = forge.api.settings, remote.repository
    needs = SCOPES.get(settings.kind, SCOPES["gitea"])
    fix = f"give {settings.token_variable} {needs}, and its user write access to the repository"
    forge.about()
    try:
        trial = f"{repository.base}:refs/heads/webmend/a-trial-that-sends-nothing"
        repository.transfer("push", "--dry-run", "--quiet", remote.name, trial)
    except GitError as error:
        yield "fault", f"branches cannot be pushed: {error.problem}", fix
        return
    if forge.may_comment():
        yield "ok", f"{settings.address} answers, and the token may push and comment", ""
    else:
        yield "fault", "the token may not comment on pull requests", fix


def _base(remote: Remote, forge: Forge) -> Iterator[ReadinessNote]:
    repository, base = remote.repository, remote.repository.base
    if (default := forge.about().default_branch).startswith("webmend/"):
        yield (
            "fault",
            f"the default branch is {default}",
            f"make it {base}, in the forge's settings",
        )
    held = {path for change in held_changes(repository) for path in change.files}
    if lacking := sorted(p for p in unshared(repository).keys() - held if not ROLLOUT.match(p)):
        problem = f"{remote.name}/{base} lacks {len(lacking)} files as they are here: {lacking[0]}"
        fix = f"run `git push {remote.name} {base}:setup`, then merge setup on the forge"
        yield "note", problem + (" and others" if lacking[1:] else ""), fix
    if not (branch := forge.branch(base)).protected:
        yield "ok", f"{base} is not protected, so promotions and rollbacks are pushed to it", ""
        return
    yield "ok", f"{base} is protected: what cannot be pushed goes out as a pull request", ""
    if not branch.requires(STATUS):
        problem = "an edit that fails the gate can be merged, though no crawl uses such a canary"
        yield "note", problem, f"require the status check {STATUS} in the rule that protects {base}"
