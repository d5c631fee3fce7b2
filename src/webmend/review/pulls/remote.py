"""Exchange commits with the forge, and bring the local base up to date with it."""

from webmend.errors import UsageError
from webmend.history.locks import lock
from webmend.review.gitcommand import PushRefusedError
from webmend.review.merging import merge_into_base
from webmend.review.repository import TRANSFER_SECONDS, ConflictError, Repository
from webmend.review.scratch import failures_at, stable_failures


class Remote:
    """The forge's copy of the repository, as of the last fetch."""

    def __init__(self, repository: Repository) -> None:
        if not (name := repository.remote()):
            fix = "add the forge's with `git remote add origin URL`"
            raise UsageError("the repository has no remote", fix)
        self.repository, self.name, self.tip = repository, name, repository.remote_tip

    def fetch(self, seconds: float = TRANSFER_SECONDS) -> None:
        branches = f"+refs/heads/*:refs/remotes/{self.name}/*"
        options = ("--quiet", "--prune", "--no-tags")
        self.repository.transfer("fetch", *options, self.name, branches, seconds=seconds)

    def push(self, commit: str, branch: str) -> None:
        """Push, unless the branch has moved since the fetch. An empty `commit` deletes it."""
        lease = f"--force-with-lease=refs/heads/{branch}:{self.tip(branch) or ''}"
        self.repository.transfer(
            "push", "--quiet", lease, self.name, f"{commit}:refs/heads/{branch}"
        )
        # A clone of a single branch does not note a push to any other.
        ref = f"refs/remotes/{self.name}/{branch}"
        self.repository.run("update-ref", *((ref, commit) if commit else ("-d", ref)))

    def branches(self) -> list[str]:
        """Return the branches that people have made there."""
        refs = f"refs/remotes/{self.name}/"
        names = self.repository.run("for-each-ref", "--format=%(refname)", refs).split()
        own = (name.removeprefix(refs) for name in names)
        return [name for name in own if name != "HEAD" and not name.startswith("webmend/")]

    def base_tip(self) -> str:
        """Return the tip of the forge's base, or say why no pull request can start there."""
        name, base = self.name, self.repository.base
        if not (tip := self.tip(base)):
            fix = (
                f"run `git push -u {name} {base}`; a rule that protects {base} must be off for that"
            )
            if others := self.branches():
                fix = f"set base_branch in repair/policy.yaml to its main one, such as {others[0]}"
            raise UsageError(f"{name} has no branch {base}", fix)
        if not self.repository.fork(base, tip):
            join = (
                f"git pull --no-rebase --no-edit --allow-unrelated-histories -X ours {name} {base}"
            )
            fix = f"run `{join}` and `git push {name} {base}:setup`, then merge setup on the forge"
            raise UsageError(f"{base} has no history in common with {name}/{base}", fix)
        return tip

    def taken(self) -> str:
        """Return the latest commit of the forge's base that the local one has."""
        return str(self.repository.fork(self.repository.base, self.base_tip()))

    def start(self) -> list[str]:
        """Push the base to an empty repository, whose first branch becomes its default."""
        try:
            self.push(str(self.repository.tip(self.repository.base)), self.repository.base)
        except PushRefusedError:  # `base_tip` says what to do.
            return []
        return [f"pushed {self.repository.base}"]

    def take_base(self) -> list[str]:
        """Update the local base from the forge, or raise `UsageError` and leave it unchanged."""
        repository, base = self.repository, self.repository.base
        with lock(repository.project.state, "git"):
            ours, theirs = str(repository.tip(base)), self.base_tip()
            if repository.contains(ours, theirs):
                return []
            joined = theirs if repository.contains(theirs, ours) else self._joined(theirs)
            self._require_safe(ours, joined)
            repository.advance_base(joined)
            if not repository.run("diff", "--name-only", joined, theirs, "--"):
                # The forge has all that was committed here, so the histories need not stay apart.
                repository.run("update-ref", f"refs/heads/{base}", theirs, joined)
        return [f"{base} was updated from {self.name}"]

    def _joined(self, theirs: str) -> str:
        base = self.repository.base
        try:
            return merge_into_base(self.repository, theirs, f"Merge {self.name}/{base}")
        except ConflictError as error:
            problem = f"{self.name}'s commits were not taken: {error.problem}"
            pull = f"git pull --no-rebase {self.name} {base}"
            raise UsageError(problem, f"run `{pull}`, and resolve the conflict") from None

    def _require_safe(self, ours: str, joined: str) -> None:
        """Refuse a stable version that comes to fail the gate, since no crawl can pass over it."""
        repository = self.repository
        paths = repository.differing(ours, joined)
        failing = failures_at(repository, joined, paths, stable_failures)
        before = failures_at(repository, ours, paths, stable_failures) if failing else {}
        for name in sorted(failing.keys() - before.keys()):
            problem = (
                f"{self.name}'s commits were not taken, as one fails the gate: {failing[name][0]}"
            )
            fix = f"correct it on the forge; until then {repository.base} stays as it is here"
            raise UsageError(problem, fix)
