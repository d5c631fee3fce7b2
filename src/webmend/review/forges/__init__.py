"""Open, update and close pull requests on GitHub and Gitea."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from fnmatch import fnmatchcase
from functools import partial
from typing import ClassVar, Literal, TypeVar
from urllib.parse import quote, urlsplit

from pydantic import AliasPath, BaseModel, Field

from webmend.project.forge import GITHUB, ForgeSettings
from webmend.review.forges.client import TIMEOUT, ForgeClient, ForgeError, RateLimitError
from webmend.secrets import scrub_text

__all__ = ["TIMEOUT", "Forge", "ForgeError", "Pull", "RateLimitError", "connect"]

WAITS = (0.5, 1, 2, 4)  # seconds between tries, while Gitea takes in a push
GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
STATUS = "webmend/replay"  # the name by which a protection rule can require it
MAX_TITLE, MAX_STATUS = 250, 140
MAX_BODY = 65_000  # bytes; GitHub refuses more than 65,536 characters
T = TypeVar("T")


class User(BaseModel):
    login: str


class Repo(BaseModel):
    id: int


class RepoSettings(BaseModel):
    default_branch: str


class Comment(BaseModel):
    body: str = ""
    user: User | None = None


class BranchRules(BaseModel):
    protected: bool = False
    enable_status_check: bool = False
    # Gitea lists the statuses that a merge needs in the first place, and GitHub in the second.
    patterns: list[str] | None = Field(None, alias="status_check_contexts")
    names: list[str] = Field(
        [], validation_alias=AliasPath("protection", "required_status_checks", "contexts")
    )

    def requires(self, status: str) -> bool:
        patterns = self.patterns if self.enable_status_check else None
        return status in self.names or any(fnmatchcase(status, p) for p in patterns or ())


class PullBranch(BaseModel):
    ref: str
    repo: Repo | None = None


class Pull(BaseModel):
    number: int
    url: str = Field(alias="html_url")
    state: Literal["open", "closed"]
    head: PullBranch
    base: PullBranch
    merged: bool = False
    merged_by: User | None = None
    merge_commit_sha: str | None = None


class Forge(ABC):
    page_size: ClassVar[dict[str, int]]

    def __init__(self, api: ForgeClient) -> None:
        self.api = api

    def open_pulls(self) -> dict[str, Pull]:
        """Return open pull requests by branch, except from forks, where anyone names branches."""
        pulls = self.api.pages("/pulls", list[Pull], {"state": "open", **self.page_size})
        return {pull.head.ref: pull for pull in pulls if pull.head.repo == pull.base.repo}

    def get(self, number: int) -> Pull:
        return self.api.call("GET", f"/pulls/{number}", Pull)

    def open(self, branch: str, base: str, title: str, body: str) -> Pull:
        return self.api.call("POST", "/pulls", Pull, head=branch, base=base, title=title, body=body)

    def update(self, number: int, title: str, body: str) -> None:
        self.api.call("PATCH", f"/pulls/{number}", Pull, title=title, body=body)

    def comment(self, number: int, body: str) -> None:
        self.api.call("POST", f"/issues/{number}/comments", dict, body=body)

    def close(self, number: int) -> None:
        self.api.call("PATCH", f"/pulls/{number}", Pull, state="closed")

    def last_comment(self, number: int, user: User) -> str:
        comments = self.api.pages(f"/issues/{number}/comments", list[Comment], self.page_size)
        return ["", *(comment.body for comment in comments if comment.user == user)][-1]

    def set_status(self, commit: str, failure: str) -> None:
        said = " ".join(scrub_text(failure).split()) or "Every version passes on its fixtures"
        # GitHub refuses a description with characters of four bytes.
        said = "".join(letter for letter in said if ord(letter) <= 0xFFFF)[:MAX_STATUS]
        state = "failure" if failure else "success"
        self.api.call(
            "POST", f"/statuses/{commit}", dict, state=state, context=STATUS, description=said
        )

    def about(self) -> RepoSettings:
        return self.api.call("GET", "", RepoSettings)

    def branch(self, name: str) -> BranchRules:
        return self.api.call("GET", f"/branches/{quote(name)}", BranchRules)

    def may_comment(self) -> bool:
        """Send a comment that cannot be stored. A forge checks the token before the rest."""
        try:
            self.comment(0, "")
        except ForgeError as error:
            if error.is_general:
                raise
            return error.status != 403
        return True

    @abstractmethod
    def closer(self, number: int) -> User | None:
        """Return the user who closed the pull request."""


class GiteaEntry(BaseModel):
    type: str
    user: User | None = None


class Gitea(Forge):
    page_size = {"limit": 50}

    def __init__(self, settings: ForgeSettings, seconds: float) -> None:
        headers = {"Accept": "application/json"}
        super().__init__(ForgeClient(settings, f"{settings.url}/api/v1", headers, seconds))

    def open_pulls(self) -> dict[str, Pull]:
        return _once_taken_in(super().open_pulls)

    def open(self, branch: str, base: str, title: str, body: str) -> Pull:
        return _once_taken_in(partial(super().open, branch, base, title, body))

    def branch(self, name: str) -> BranchRules:
        return _once_taken_in(partial(super().branch, name))

    def closer(self, number: int) -> User | None:
        path = f"/issues/{number}/timeline"
        timeline = self.api.pages(path, list[GiteaEntry], self.page_size, linked=False)
        closers = [entry.user for entry in timeline if entry.type == "close"]
        return closers[-1] if closers else None


def _once_taken_in(request: Callable[[], T]) -> T:
    """Retry on 404, which Gitea answers until it has processed a push in the background."""
    for wait in WAITS:
        try:
            return request()
        except ForgeError as error:
            if error.status != 404:
                raise
        time.sleep(wait)
    return request()


class Issue(BaseModel):
    closed_by: User | None = None


class GitHub(Forge):
    page_size = {"per_page": 100}

    def __init__(self, settings: ForgeSettings, seconds: float) -> None:
        # GitHub's own hosts have the API on a subdomain, and an Enterprise Server under a path.
        host = urlsplit(settings.url).netloc
        is_hosted = settings.url == GITHUB or host.endswith(".ghe.com")
        root = f"https://api.{host}" if is_hosted else f"{settings.url}/api/v3"
        super().__init__(ForgeClient(settings, root, GITHUB_HEADERS, seconds))

    def closer(self, number: int) -> User | None:
        return self.api.call("GET", f"/issues/{number}", Issue).closed_by


def connect(settings: ForgeSettings, seconds: float = TIMEOUT) -> Forge:
    return (GitHub if settings.kind == "github" else Gitea)(settings, seconds)
