"""A fixture, in `fixtures/<site>/<family>/<id>/`, is a page and the values it is known to hold."""

import gzip
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime, Field, ValidationError

from webmend.errors import UsageError
from webmend.page import Page, PageRequest
from webmend.project.base import Stored

VALUES, PAGE, RETIRED = "fixture.json", "page.gz", "retired.txt"
RESTORE = "restore it from git, or retire the fixture with `webmend fixtures retire`"

Origin = Literal["observed", "proposed", "reviewed"]


class Recorded(Stored):
    url: str
    fetched_at: AwareDatetime
    content_type: str
    origin: Origin
    version: int = 0  # These selectors read it. Earlier versions need not fit this page.
    records: list[dict[str, Any]] = []
    links: dict[str, list[str]] = {}
    # Few pages have these, and the files of the others leave them out.
    request: PageRequest | None = Field(None, exclude_if=lambda request: request is None)
    next_url: str | None = Field(None, exclude_if=lambda url: url is None)
    # This is what else a Python spider's callback was given.
    call: dict[str, Any] | None = Field(None, exclude_if=lambda call: call is None)


@dataclass(frozen=True)
class Fixture:
    id: str
    recorded: Recorded
    body: bytes

    @classmethod
    def new(cls, recorded: Recorded, body: bytes) -> "Fixture":
        """Make a fixture with an id from its content, so that it never overwrites another."""
        facts = recorded.model_dump_json(include={"url", "records", "links"}).encode()
        return cls(hashlib.sha256(facts + body).hexdigest()[:12], recorded, body)

    @classmethod
    def read(cls, folder: Path) -> "Fixture":
        path = folder / VALUES
        try:
            recorded = Recorded.model_validate_json(path.read_text("utf-8-sig"))
            path = folder / PAGE
            return cls(folder.name, recorded, gzip.decompress(path.read_bytes()))
        except ValidationError as error:
            raise UsageError(error.errors()[0]["msg"], RESTORE, path) from None
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            raise UsageError(f"cannot be read: {error}", RESTORE, path) from None

    def page(self) -> Page:
        facts = self.recorded
        return Page(
            facts.url,
            self.body,
            facts.content_type,
            facts.fetched_at,
            facts.request,
            facts.next_url,
        )

    def files(self) -> dict[str, bytes]:
        """Return the fixture's files by their paths below the family's fixture folder."""
        return {
            f"{self.id}/{PAGE}": gzip.compress(self.body, mtime=0),
            f"{self.id}/{VALUES}": self.recorded.model_dump_json(indent=1).encode() + b"\n",
        }
