"""Run a family's selectors on a page that a person has saved."""

import mimetypes
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from webmend.errors import UsageError
from webmend.extract import Extraction, Extractor
from webmend.page import Page
from webmend.page.limits import MAX_PAGE_BYTES
from webmend.project import Family
from webmend.project.site import host_of
from webmend.secrets import scrub_url


def extract_file(
    family: Family, file: Path, url: str, version: int | None, fetched_at: datetime | None
) -> Extraction:
    if not host_of(url):
        raise UsageError(
            f"'{scrub_url(url)}' is not a web address", "write --url https://HOST/PATH"
        )
    with file.open("rb") as opened:
        body = opened.read(MAX_PAGE_BYTES + 1)
    if not body.strip():
        fix = f"save the page again, as `webmend fetch {scrub_url(url)} -o {file}` does"
        raise UsageError("is empty", fix, file)
    page = Page(url, body, mimetypes.guess_type(file)[0] or "text/html")
    extractor = Extractor.of(family, version)
    if fetched_at:
        return extractor(
            replace(page, fetched_at=fetched_at.replace(tzinfo=fetched_at.tzinfo or UTC))
        )
    # With no fetch time the page counts as today's for layouts, but relative dates stay unread.
    layouts = [layout.model_copy(update={"since": None}) for layout in extractor.selectors.layouts]
    selectors = extractor.selectors.model_copy(update={"layouts": layouts})
    return replace(extractor, selectors=selectors)(page)
