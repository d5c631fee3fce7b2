"""Kept pages are stored scrubbed and compressed, and are named by a hash of their content."""

import gzip
import hashlib
import zlib
from dataclasses import dataclass
from pathlib import Path

from webmend.history.tables import Visit
from webmend.page import Page
from webmend.project.files import write_atomically


@dataclass(frozen=True)
class PageStore:
    state: Path

    def path(self, page_id: str) -> Path:
        return self.state / "pages" / page_id[:2] / f"{page_id}.gz"

    def keep(self, page: Page) -> str:
        """Store a page that is already scrubbed, and return its id."""
        page_id = hashlib.sha256(page.body).hexdigest()[:32]
        write_atomically(self.path(page_id), gzip.compress(page.body, 3))
        return page_id

    def page_of(self, visit: Visit) -> Page | None:
        """Return a visit's page, or None if it was not kept or is damaged."""
        if not visit.page:
            return None
        try:
            body = gzip.decompress(self.path(visit.page).read_bytes())
        except (OSError, EOFError, zlib.error):
            return None
        return Page(visit.url, body, visit.content_type, visit.time)
