"""Gitea, and Forgejo, which has the same API."""

from pydantic import BaseModel

from webmend.project.forge import ForgeSettings
from webmend.review.forges.api import Api
from webmend.review.forges.forge import Forge, User


class Entry(BaseModel):
    type: str
    user: User | None = None


class Gitea(Forge):
    page_size = {"limit": 50}

    def __init__(self, settings: ForgeSettings) -> None:
        super().__init__(Api(settings, f"{settings.url}/api/v1", {"Accept": "application/json"}))

    def closer(self, number: int) -> User | None:
        timeline = self.api.call("GET", f"/issues/{number}/timeline", list[Entry])
        return next((entry.user for entry in reversed(timeline) if entry.type == "close"), None)
