"""GitHub, and GitHub Enterprise Server."""

from pydantic import BaseModel

from webmend.project.forge import GITHUB, ForgeSettings
from webmend.review.forges.api import Api
from webmend.review.forges.forge import Forge, User

HEADERS = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}


class Issue(BaseModel):
    closed_by: User | None = None


class GitHub(Forge):
    page_size = {"per_page": 100}

    def __init__(self, settings: ForgeSettings) -> None:
        root = "https://api.github.com" if settings.url == GITHUB else f"{settings.url}/api/v3"
        super().__init__(Api(settings, root, HEADERS))

    def closer(self, number: int) -> User | None:
        return self.api.call("GET", f"/issues/{number}", Issue).closed_by
