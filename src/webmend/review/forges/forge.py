"""What webmend asks of a forge. Gitea's API follows GitHub's, so most of it is said once."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal

from pydantic import BaseModel, Field

from webmend.review.forges.api import Api

MAX_TITLE = 250
MAX_BODY = 65_000  # bytes; GitHub refuses more than 65,536 characters


class User(BaseModel):
    login: str


class Repo(BaseModel):
    id: int


class Side(BaseModel):
    ref: str
    repo: Repo | None = None


class Pull(BaseModel):
    number: int
    url: str = Field(alias="html_url")
    state: Literal["open", "closed"]
    head: Side
    base: Side
    merged: bool = False
    merged_by: User | None = None
    merge_commit_sha: str | None = None


class Forge(ABC):
    page_size: ClassVar[dict[str, int]]

    def __init__(self, api: Api) -> None:
        self.api = api

    def open_pulls(self) -> dict[str, Pull]:
        """By branch. Those from forks are left out: anyone can name a branch there."""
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
        """Who closed it."""
