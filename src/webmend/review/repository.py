"""The project's git repository. Commits are built in a scratch index, never in the user's tree."""

import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path

import git
from gitdb import IStream

from webmend.errors import UsageError
from webmend.project import Project
from webmend.secrets import scrub_text

PUSH_SECONDS = 20
IDENTITY = {"name": "webmend", "email": "webmend@localhost"}


class GitError(UsageError):
    """Git has failed, as on a full disk. The problem is what it said, without credentials."""


class ConflictError(UsageError):
    """Both sides of a merge have changed the same file."""


class Repository:
    """Paths are relative to the project, which may be a folder inside the repository."""

    def __init__(self, project: Project) -> None:
        require_git()
        self.project = project
        try:
            self.repo = git.Repo(project.root, search_parent_directories=True)
        except git.InvalidGitRepositoryError:
            fix = "run `git init`, then commit the project's files"
            raise UsageError(f"{project.root} is not in a git repository", fix) from None
        self.folder = project.root.resolve().relative_to(Path(self.repo.working_dir).resolve())

    @classmethod
    def ensure(cls, project: Project) -> bool:
        """Give changes a commit to start from, with none of the user's files. True if it had to."""
        try:
            repository = cls(project)
        except UsageError:
            git.Repo.init(project.root, initial_branch="main")
            repository = cls(project)
        if repository.repo.heads or repository.repo.head.is_valid():
            return False
        with repository._index() as index:
            empty = repository.run("write-tree", **index)
        repository.run("update-ref", "HEAD", repository.run("commit-tree", empty, "-m", "Start"))
        return True

    @cached_property
    def base(self) -> str:
        """The branch that changes start from and are merged into."""
        heads = [head.name for head in self.repo.heads]
        current = [] if self.repo.head.is_detached else [self.repo.active_branch.name]
        chosen = self.project.policy().base_branch
        for name in [chosen] if chosen else ["main", "master", *current]:
            if name in heads:
                return name
        fix = "make a first commit on it, or set base_branch in repair/policy.yaml"
        raise UsageError(f"the repository has no branch '{chosen or 'main'}'", fix)

    def run(self, *arguments: str, **env: str) -> str:
        # In a session of its own, git finishes even if we are killed, and leaves no lock behind.
        command = ["git", *arguments]
        environment = self._identity | env | {"GIT_TERMINAL_PROMPT": "0"}
        limit = PUSH_SECONDS if arguments[0] in ("push", "fetch") else None
        if limit and (forge := self.project.policy().forge):
            environment |= forge.git_environment()
        try:
            return str(
                self.repo.git.execute(
                    command, env=environment, start_new_session=True, kill_after_timeout=limit
                )
            )
        except git.GitCommandError as error:
            fix = "check the repository with `git status`, and the disk's free space"
            raise GitError(f"git: {_complaint(error)}", fix) from None

    def tip(self, branch: str | None) -> str | None:
        return next((h.commit.hexsha for h in self.repo.heads if h.name == branch), None)

    def read(self, revision: str, path: str) -> bytes | None:
        try:
            blob = self.repo.commit(revision).tree / (self.folder / path).as_posix()
        except KeyError:
            return None
        return bytes(blob.data_stream.read())

    def changes(self, branch: str) -> dict[str, bytes | None]:
        """What a branch changes since it left the base. None is a file that it deletes."""
        relative = f"--relative={self.folder.as_posix()}" if self.folder.parts else "--no-relative"
        span = f"{self.base}...{branch}"
        names = self.run("diff", "--name-only", "--no-renames", "-z", relative, span)
        return {name: self.read(branch, name) for name in names.split("\0") if name}

    def diff(self, branch: str) -> str:
        """Of what a reviewer reads: the fixtures and the report are left out."""
        return self.run(
            "diff",
            "--no-color",
            "--no-ext-diff",
            f"{self.base}...{branch}",
            "--",
            "*.yaml",
            "*/SKILL.md",
        )

    def commit(self, parent: str, files: Mapping[str, bytes], message: str) -> str:
        """A commit on `parent` with these files written. No branch moves."""
        with self._index() as index:
            self.run("read-tree", parent, **index)
            entries = []
            for path, content in files.items():
                blob = self.repo.odb.store(IStream(b"blob", len(content), BytesIO(content)))
                name = (self.folder / path).as_posix()
                entries += ["--cacheinfo", f"100644,{blob.hexsha.decode()},{name}"]
            self.run("update-index", "--add", *entries, **index)
            return self.run(
                "commit-tree", self.run("write-tree", **index), "-p", parent, "-m", message
            )

    def merged(self, revision: str, message: str, fork: str | None = None) -> str:
        """A commit that merges `revision` into the base. No branch moves."""
        fork = fork or self.run("merge-base", self.base, revision)
        with self._index() as index:
            self.run("read-tree", "-i", "-m", "--aggressive", fork, self.base, revision, **index)
            if both := self.run("ls-files", "--unmerged", "--format=%(path)", **index):
                raise ConflictError(f"{self.base} has changed {both.splitlines()[0]} too")
            tree = self.run("write-tree", **index)
        return self.run("commit-tree", tree, "-p", self.base, "-p", revision, "-m", message)

    def is_merged(self, revision: str) -> bool:
        return self.repo.is_ancestor(self.repo.commit(revision), self.repo.commit(self.base))

    def point(self, branch: str, commit: str) -> None:
        if self._checkout_of(branch):
            raise UsageError(f"branch {branch} is checked out", f"run `git switch {self.base}`")
        self.run("update-ref", f"refs/heads/{branch}", commit)

    def drop(self, branch: str | None) -> None:
        if branch and self.tip(branch) and not self._checkout_of(branch):
            self.run("update-ref", "-d", f"refs/heads/{branch}")

    def advance_base(self, commit: str) -> None:
        """Move the base on to a descendant, and bring along the tree that has it checked out."""
        tree = self._checkout_of(self.base)
        try:
            if tree:
                self._bring_along(tree, commit)
            else:
                self.run("fetch", "--quiet", ".", f"{commit}:refs/heads/{self.base}")
        except GitError as error:
            problem = f"{self.base} was left as it is: {error.problem}"
            raise UsageError(problem, "commit or stash those edits, and run this again") from None

    def _bring_along(self, tree: str, commit: str) -> None:
        """An untracked file that the commit adds byte for byte is no edit, once it is staged."""
        run = partial(self.run, "--literal-pathspecs", "-C", tree)
        added = run("diff", "--name-only", "--no-renames", "--diff-filter=A", "-z", "HEAD", commit)
        untracked = run("ls-files", "--others", "--exclude-standard", "-z")
        twins = [
            name
            for name in set(added.split("\0")).intersection(untracked.split("\0"))
            if name and run("hash-object", "--", name) == run("rev-parse", f"{commit}:{name}")
        ]
        run("update-index", "--add", "--", *twins)
        try:
            run("merge", "--ff-only", "--no-autostash", "--quiet", commit)
        except GitError:
            run("update-index", "--force-remove", "--", *twins)
            raise

    def base_is_here(self) -> bool:
        """Whether crawls from this folder see what is committed to the base."""
        return not self.repo.head.is_detached and self.repo.active_branch.name == self.base

    def remote(self) -> str | None:
        """The one that the base tracks, or else origin."""
        tracked = self.repo.heads[self.base].tracking_branch()
        name = tracked.remote_name if tracked else "origin"
        return name if name in (remote.name for remote in self.repo.remotes) else None

    def push_base(self) -> str:
        """Push if there is a remote. Returns why that failed: it is no reason to stop."""
        try:
            if remote := self.remote():
                self.run("push", "--quiet", remote, self.base)
        except GitError as error:
            return error.problem
        return ""

    def unpushed(self, pattern: str) -> list[str]:
        """The matching files whose commits on the base are not known to be on its remote."""
        if not (remote := self.remote()):
            return []
        span = (self.base, "--not", f"--remotes={remote}")
        return sorted(
            set(self.run("log", "--format=", "--name-only", *span, "--", pattern).split())
        )

    def user(self) -> str:
        return self.run("var", "GIT_COMMITTER_IDENT").partition(" <")[0]

    @cached_property
    def _identity(self) -> dict[str, str]:
        """A server often has no git identity, and a rollback must not fail for that."""
        return {
            variable: value
            for part, value in IDENTITY.items()
            if not self.repo.git.config(f"user.{part}", with_exceptions=False)
            for role in ("AUTHOR", "COMMITTER")
            if not os.environ.get(variable := f"GIT_{role}_{part.upper()}")
        }

    def _checkout_of(self, branch: str) -> str:
        return self.run("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}")

    @contextmanager
    def _index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory() as folder:
            yield {"GIT_INDEX_FILE": str(Path(folder) / "index")}


def require_git() -> None:
    if not shutil.which("git"):
        raise UsageError("git is not installed", "install it, such as with `apt install git`")


def _complaint(error: git.GitCommandError) -> str:
    said = " ".join(error.stderr.split()).removeprefix("stderr: ").strip("'")
    return scrub_text(said) or f"ended with status {error.status}"
