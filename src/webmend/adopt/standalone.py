"""This module extracts from a page that the caller has. It needs no Scrapy, and writes nothing."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

from webmend.errors import UsageError
from webmend.extract import Extractor, Problem
from webmend.page import Page
from webmend.project import Family, Project, yamlfile
from webmend.project.layout import Track
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.project.site import is_locale


@dataclass(frozen=True)
class Extracted:
    records: list[dict[str, Any]]  # those that passed every check
    problems: list[Problem]  # why the others did not: each has a field, a check and a reason
    links: dict[str, list[str]]


def extract_html(
    html: str | bytes,
    selectors: str | PathLike[str],
    *,
    url: str,
    fetched_at: datetime | None = None,
    locale: str | None = None,
) -> Extracted:
    """Read a page with the stable version in a folder that holds schema.yaml and v1.yaml.

    `url` is where the page came from, and `fetched_at` when: by default, just now.
    """
    if locale and not is_locale(locale):
        raise UsageError(f"unknown locale '{locale}'", "write one such as en-GB or de-DE")
    extractor = _extractor(Path(selectors).resolve())
    fetched_at = fetched_at or datetime.now(UTC)
    fetched_at = fetched_at.replace(tzinfo=fetched_at.tzinfo or UTC)
    if isinstance(html, str):  # It is decoded already, whatever its markup claims.
        page = Page(url, html.encode(errors="replace"), "text/html; charset=utf-8", fetched_at)
    else:
        page = Page(url, html, fetched_at=fetched_at)
    found = replace(extractor, locale=locale or extractor.locale)(page)
    return Extracted(found.passed(), found.problems, found.links)


def _extractor(folder: Path) -> Extractor:
    """Load a folder's extractor. In a project, the site's locale and the checks apply too."""
    track = Track("selectors", folder, Selectors)
    if not track.versions():
        fix = "name the folder that holds schema.yaml and v1.yaml, such as selectors/shop/product"
        raise UsageError("holds no selector version", fix, folder)
    if (top := folder.parent.parent).name == "selectors":
        return Extractor.of(Family(Project(top.parent), folder.parent.name, folder.name))
    path = folder / "schema.yaml"
    schema = yamlfile.load(path, Schema) if path.exists() else Schema()
    return Extractor(schema, track.load(track.rollout().stable, fields=schema.fields))
