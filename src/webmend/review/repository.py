"""The project's git repository. Commits are built in a scratch index, never in the user's tree."""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from io import BytesIO
from pathlib import Path

import git
from gitdb import IStream

from webmend.errors import UsageError
from webmend.project import Project
from webmend.review.gitcommand import GitError, require_git, run_git
from webmend.secrets import known_in

Files = Mapping[str, bytes | None]  # by path, with None for a file that is deleted
TRANSFER_SECONDS = 1800
IDENTITY = {"name": "webmend", "email": "webmend@localhost"}


def _secrets_in(path: str, content: bytes) -> set[str]:
    with suppress(OSError, EOFError, zlib.error):  # The gate reports a damaged fixture.
        content = gzip.decompress(content) if path.endswith(".gz") else content
    return known_in(content.decode(errors="replace"))


class ConflictError(UsageError):
    """Both sides of a merge have changed the same file."""


class Repository:
    """A git repository. Paths are relative to the project, which may be a folder inside it."""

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
        """Make an empty first commit if the repository has none, and return whether it did."""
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
        """Return the branch that changes start from and are merged into."""
        heads = [head.name for head in self.repo.heads]
        current = [] if self.repo.head.is_detached else [self.repo.active_branch.name]
        chosen = self.project.policy().base_branch
        for name in [chosen] if chosen else ["main", "master", *current]:
            if name in heads:
                return name
        fix = "make a first commit on it, or set base_branch in repair/policy.yaml"
        raise UsageError(f"the repository has no branch '{chosen or 'main'}'", fix)

    def run(self, *arguments: str, **env: str) -> str:
        return run_git(str(self.repo.working_dir), arguments, self._identity | env)

    def transfer(self, *arguments: str, seconds: float = TRANSFER_SECONDS) -> None:
        """Fetch or push, with the forge's token if there is a forge."""
        login = forge.git_environment() if (forge := self.project.policy().forge) else {}
        run_git(str(self.repo.working_dir), arguments, self._identity | login, seconds=seconds)

    def tip(self, branch: str | None) -> str | None:
        return next((h.commit.hexsha for h in self.repo.heads if h.name == branch), None)

    def read(self, revision: str, path: str) -> bytes | None:
        try:
            blob = self.repo.commit(revision).tree / (self.folder / path).as_posix()
        except KeyError:
            return None
        return bytes(blob.data_stream.read())

    def files(self, revision: str, *paths: str) -> dict[str, bytes]:
        """Return the files of a commit that are at these paths or below them."""
        found: dict[str, bytes] = {}
        for path in paths:
            with suppress(KeyError):
                top = self.repo.commit(revision).tree / (self.folder / path).as_posix()
                for item in top.traverse() if isinstance(top, git.Tree) else [top]:
                    if isinstance(item, git.Blob):
                        name = Path(item.path).relative_to(self.folder).as_posix()
                        found[name] = item.data_stream.read()
        return found

    def differing(self, one: str, other: str) -> list[str]:
        relative = f"--relative={self.folder.as_posix()}" if self.folder.parts else "--no-relative"
        names = self.run("diff", "--name-only", "--no-renames", "-z", relative, one, other, "--")
        return list(filter(None, names.split("\0")))

    def changes(self, branch: str, since: str | None = None) -> dict[str, bytes | None]:
        """Return the files that a branch changed since it left the base, with None if deleted."""
        since = since or self.run("merge-base", self.base, branch)
        return {name: self.read(branch, name) for name in self.differing(since, branch)}

    def conflicts(self, ours: str, theirs: str, fork: str | None = None) -> list[str]:
        """Return the files that two commits have each changed in their own way."""
        fork = fork or self.run("merge-base", ours, theirs)
        pairs = ((fork, ours), (fork, theirs), (ours, theirs))
        return sorted(set.intersection(*(set(self.differing(*pair)) for pair in pairs)))

    def fork(self, one: str, other: str) -> str | None:
        """Return the latest commit that two have in common, if they have any."""
        with suppress(GitError):
            return self.run("merge-base", "--", one, other)
        return None

    def contains(self, revision: str | None, commit: str | None) -> bool:
        with suppress(GitError):
            if revision and commit:
                self.run("merge-base", "--is-ancestor", "--", commit, revision)
                return True
        return False

    def diff(self, branch: str) -> str:
        """Return the diff for a reviewer, which leaves out the fixtures and the report."""
        return self.run(
            "diff",
            "--no-color",
            "--no-ext-diff",
            f"{self.base}...{branch}",
            "--",
            "*.yaml",
            "*.py",
            "*/SKILL.md",
        )

    def commit(self, parent: str, files: Files, message: str) -> str:
        """Create a commit on `parent` that writes or deletes files, without moving a branch."""
        self._refuse_secrets(parent, files)
        with self._index() as index:
            self.run("read-tree", parent, **index)
            self._stage(files, index)
            return self.run(
                "commit-tree", self.run("write-tree", **index), "-p", parent, "-m", message
            )

    def _refuse_secrets(self, parent: str, files: Files) -> None:
        """Look once more, since a commit is soon pushed. What a person has committed may stay."""
        for path, content in files.items():
            if found := _secrets_in(path, content or b""):
                written = self.files(parent, "spiders", "selectors", path)
                if found.difference(*(_secrets_in(*one) for one in written.items())):
                    fix = "take it out, or crawl again so that the kept pages are masked anew"
                    raise UsageError(f"{path} holds a secret, so nothing was committed", fix)

    def merged(self, revision: str, message: str, settled: Mapping[str, bytes]) -> str:
        """Create a commit that merges `revision` into the base, given the conflicts' contents."""
        fork = self.run("merge-base", self.base, revision)
        with self._index() as index:
            self.run("read-tree", "-i", "-m", "--aggressive", fork, self.base, revision, **index)
            self._stage(settled, index)
            if both := self.run("ls-files", "--unmerged", "-z", **index):
                path = both.split("\0")[0].partition("\t")[2]
                raise ConflictError(f"{self.base} has changed {path} too")
            tree = self.run("write-tree", **index)
        return self.run("commit-tree", tree, "-p", self.base, "-p", revision, "-m", message)

    def _stage(self, files: Files, index: dict[str, str]) -> None:
        entries = b""
        # A spider may be a script, which has to stay executable.
        scripts = [(self.folder / path).as_posix() for path in files if path.endswith(".py")]
        staged = self.run("ls-files", "--stage", "-z", "--", *scripts, **index) if scripts else ""
        executable = {one.partition("\t")[2] for one in staged.split("\0") if one[:6] == "100755"}
        for path, content in files.items():
            data = content or b""
            blob = self.repo.odb.store(IStream(b"blob", len(data), BytesIO(data)))
            name = (self.folder / path).as_posix()
            mode = b"0" if content is None else b"100755" if name in executable else b"100644"
            entries += b"%s %s\t%s\0" % (mode, blob.hexsha, os.fsencode(name))
        run_git(str(self.repo.working_dir), ["update-index", "-z", "--index-info"], index, entries)

    def point(self, branch: str, commit: str) -> None:
        if self._checkout_of(branch):
            raise UsageError(f"branch {branch} is checked out", f"run `git switch {self.base}`")
        self.run("update-ref", f"refs/heads/{branch}", commit)

    def drop(self, branch: str | None) -> None:
        if branch and self.tip(branch) and not self._checkout_of(branch):
            self.run("update-ref", "-d", f"refs/heads/{branch}")

    def advance_base(self, commit: str) -> None:
        """Fast-forward the base, along with the working tree that has it checked out."""
        tree = self._checkout_of(self.base)
        try:
            if tree:
                self._fast_forward(tree, commit)
            else:
                self.run("fetch", "--quiet", ".", f"{commit}:refs/heads/{self.base}")
        except GitError as error:
            problem = f"{self.base} was left as it is: {error.problem}"
            raise UsageError(problem, "commit or stash those edits, and run this again") from None

    def _fast_forward(self, tree: str, commit: str) -> None:
        """Fast-forward a working tree, first staging untracked files that equal the commit's."""
        run = partial(self.run, "--literal-pathspecs", "-C", tree)
        added = run("diff", "--name-only", "--no-renames", "--diff-filter=A", "-z", "HEAD", commit)
        untracked = run("ls-files", "--others", "--exclude-standard", "-z")
        identical = [
            name
            for name in set(added.split("\0")).intersection(untracked.split("\0"))
            if name and run("hash-object", "--", name) == run("rev-parse", f"{commit}:{name}")
        ]
        run("update-index", "--add", "--", *identical)
        try:
            run("merge", "--ff-only", "--no-autostash", "--quiet", commit)
        except GitError:
            run("update-index", "--force-remove", "--", *identical)
            raise

    def base_is_here(self) -> bool:
        """Return whether the base is checked out, so that crawls from here see its commits."""
        return not self.repo.head.is_detached and self.repo.active_branch.name == self.base

    def remote(self) -> str | None:
        """Return the remote that the base tracks, or else origin if it exists."""
        tracked = self.repo.heads[self.base].tracking_branch()
        name = tracked.remote_name if tracked else "origin"
        return name if name in (remote.name for remote in self.repo.remotes) else None

    def remote_tip(self, branch: str) -> str | None:
        """Return where a branch was on the remote at the last fetch or push."""
        with suppress(GitError):
            return self.run("rev-parse", "--verify", f"refs/remotes/{self.remote()}/{branch}")
        return None

    def push_base(self) -> str:
        """Push the base, and return why that failed. With a forge, its next round does this."""
        try:
            if (remote := self.remote()) and not self.project.policy().forge:
                self.transfer("push", "--quiet", remote, self.base)
        except GitError as error:
            return error.problem
        return ""

    def user(self) -> str:
        return self.run("var", "GIT_COMMITTER_IDENT").partition(" <")[0]

    @cached_property
    def _identity(self) -> dict[str, str]:
        """Return defaults for a missing git identity, so that a rollback works on a bare server."""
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
