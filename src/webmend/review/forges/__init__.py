"""Open, update and close pull requests on GitHub and Gitea."""

import time
from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from pydantic import BaseModel, Field

from webmend.project.forge import GITHUB, ForgeSettings
from webmend.review.forges.client import ForgeClient, ForgeError, RateLimitError

__all__ = ["Forge", "ForgeError", "Pull", "RateLimitError", "connect"]

WAITS = (0.5, 1, 2, 4)  # seconds between tries to open a pull request on Gitea
GITHUB_HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}
MAX_TITLE = 250
MAX_BODY = 65_000  # bytes; GitHub refuses more than 65,536 characters


class User(BaseModel):
    login: str


class Repo(BaseModel):
    id: int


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

    @abstractmethod
    def closer(self, number: int) -> User | None:
        """Return the user who closed the pull request."""


class GiteaEntry(BaseModel):
    type: str
    user: User | None = None


class Gitea(Forge):
    page_size = {"limit": 50}

    def __init__(self, settings: ForgeSettings) -> None:
        super().__init__(
            ForgeClient(settings, f"{settings.url}/api/v1", {"Accept": "application/json"})
        )

    def open(self, branch: str, base: str, title: str, body: str) -> Pull:
        """Retry on 404, which Gitea answers until it has processed the push in the background."""
        for wait in WAITS:
            try:
                return super().open(branch, base, title, body)
            except ForgeError as error:
                if error.status != 404:
                    raise
            time.sleep(wait)
        return super().open(branch, base, title, body)

    def closer(self, number: int) -> User | None:
        path = f"/issues/{number}/timeline"
        timeline = self.api.pages(path, list[GiteaEntry], self.page_size, linked=False)
        closers = [entry.user for entry in timeline if entry.type == "close"]
        return closers[-1] if closers else None


class Issue(BaseModel):
    closed_by: User | None = None


class GitHub(Forge):
    page_size = {"per_page": 100}

    def __init__(self, settings: ForgeSettings) -> None:
        root = "https://api.github.com" if settings.url == GITHUB else f"{settings.url}/api/v3"
        super().__init__(ForgeClient(settings, root, GITHUB_HEADERS))

    def closer(self, number: int) -> User | None:
        return self.api.call("GET", f"/issues/{number}", Issue).closed_by


def connect(settings: ForgeSettings) -> Forge:
    return GitHub(settings) if settings.kind == "github" else Gitea(settings)
