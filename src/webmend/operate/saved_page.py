"""Selectors on a page that a person has saved."""

import mimetypes
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

from webmend.extract import Extraction, Extractor, Page
from webmend.project import Family


def extract_file(
    family: Family, file: Path, url: str, version: int | None, fetched_at: datetime | None
) -> Extraction:
    page = Page(url, file.read_bytes(), mimetypes.guess_type(file)[0] or "text/html")
    extractor = Extractor.of(family, version)
    if fetched_at:
        return extractor(
            replace(page, fetched_at=fetched_at.replace(tzinfo=fetched_at.tzinfo or UTC))
        )
    # With no fetch time the page counts as today's for layouts, but relative dates stay unread.
    layouts = [layout.model_copy(update={"since": None}) for layout in extractor.selectors.layouts]
    selectors = extractor.selectors.model_copy(update={"layouts": layouts})
    return replace(extractor, selectors=selectors)(page)
