"""Gitea, and Forgejo, which has the same API."""

import time

from pydantic import BaseModel

from webmend.project.forge import ForgeSettings
from webmend.review.forges.api import Api, ForgeError
from webmend.review.forges.forge import Forge, Pull, User

WAITS = (0.5, 1, 2, 4)  # seconds


class Entry(BaseModel):
    type: str
    user: User | None = None


class Gitea(Forge):
    page_size = {"limit": 50}

    def __init__(self, settings: ForgeSettings) -> None:
        super().__init__(Api(settings, f"{settings.url}/api/v1", {"Accept": "application/json"}))

    def open(self, branch: str, base: str, title: str, body: str) -> Pull:
        """Gitea takes in a push in the background, and answers 404 until it has."""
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
        timeline = self.api.pages(path, list[Entry], self.page_size, linked=False)
        closers = [entry.user for entry in timeline if entry.type == "close"]
        return closers[-1] if closers else None
