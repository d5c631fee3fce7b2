"""Fetch the style sheets of a case's pages once, so that a reviewer sees them as visitors do."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from lxml.html import HtmlElement

from webmend.crawl.fetcher import Fetcher, Guard
from webmend.history.cases import Case, Cases
from webmend.history.locks import lock
from webmend.learn.links import absolute
from webmend.operate.comparison import compare, families_in_case
from webmend.page import Page
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.project.site import Site
from webmend.secrets import scrub_text

Sheets = Mapping[str, str]  # by URL

MAX_SHEETS, MAX_BYTES, MAX_DEPTH, PAGES = 24, 3_000_000, 2, 6
IMPORT = re.compile(
    r"""@import\s*(?:url\(\s*)?["']?([^"')\s;]{1,2000})["']?\s*\)?([^;{}]{0,200});"""
)
STYLES = "//style | //link[@href][contains(translate(@rel, 'STYLEH', 'styleh'), 'stylesheet')]"


def kept_styles(project: Project, case: Case) -> Sheets | None:
    """Return the sheets that were fetched for a case, or None if none were asked for yet."""
    with suppress(FileNotFoundError):
        sheets: Sheets = json.loads(_path(project, case).read_bytes())
        return sheets
    return None


def keep_styles(project: Project, case: Case) -> None:
    with lock(project.state, f"styles-{case.id}"):
        if kept_styles(project, case) is not None:
            return
        names = families_in_case(project, case)
        compared = [compare(case, Family(project, case.site, name)) for name in names]
        pages = [page for one in compared for page in (*one.pages[:PAGES], *one.pages[-PAGES:])]
        if pages:
            site = compared[0].proposed.site or _site_of(project, case.site, pages[0])
            sheets = fetch_styles(project, case.site, site, pages)
            write_atomically(_path(project, case), json.dumps(sheets).encode())


def fetch_styles(
    project: Project, name: str, site: Site, pages: Iterable[Page], guard: Guard | None = None
) -> Sheets:
    """Fetch the sheets that stand on the site's own hosts, at the site's pace."""
    wanted = [url for page in pages for style in _styles(page) for url in _needs(style, page)]
    sheets: dict[str, str] = {}
    if not any(map(site.covers, wanted)):
        return sheets
    with Fetcher(project, name, draft=site, guard=guard, trial=True) as fetcher:
        for _ in range(MAX_DEPTH + 1):
            urls = [url for url in dict.fromkeys(wanted) if site.covers(url) and url not in sheets]
            urls = urls[: MAX_SHEETS - len(sheets)]
            for url, fetched in zip(urls, fetcher.fetch_files(urls), strict=True):
                file = fetched.valid_page
                is_css = file and file.media_type == "text/css" and len(file.body) <= MAX_BYTES
                sheets[url] = scrub_text(file.text) if file and is_css else ""
            wanted = [inner for url in urls for inner in _imports(sheets[url], url)]
    return sheets


def css_of(page: Page, sheets: Sheets) -> Iterator[tuple[str, str]]:
    """Yield the page's styles in order, with their imports written out, and their media."""
    for style in _styles(page):
        url = absolute(page.base_url, style.get("href", "")) if style.tag == "link" else None
        css = sheets.get(url or "", "") if style.tag == "link" else style.text or ""
        yield _inlined(css, url or page.base_url, sheets, set()), style.get("media", "all")


def _inlined(css: str, base: str, sheets: Sheets, seen: set[str]) -> str:
    def imported(found: re.Match[str]) -> str:
        if (url := absolute(base, found[1])) is None or url in seen:
            return ""
        seen.add(url)
        inner = _inlined(sheets.get(url, ""), url, sheets, seen)
        return f"@media {found[2]} {{{inner}}}" if found[2].strip() else inner

    return IMPORT.sub(imported, css)


def _styles(page: Page) -> list[HtmlElement]:
    found = page.root.xpath(STYLES) if page.json is None and not page.is_xml else []
    wanted = (one for one in found if "alternate" not in one.get("rel", "").lower())
    # The sheets for visitors without scripts would hide what the crawl has read.
    shown = [one for one in wanted if next(one.iterancestors("noscript"), None) is None]
    return list({one.get("href", one): one for one in shown}.values())


def _needs(style: HtmlElement, page: Page) -> list[str]:
    if style.tag == "style":
        return _imports(style.text or "", page.base_url)
    return list(filter(None, [absolute(page.base_url, style.get("href", ""))]))


def _imports(css: str, base: str) -> list[str]:
    return list(filter(None, (absolute(base, found[1]) for found in IMPORT.finditer(css))))


def _site_of(project: Project, name: str, page: Page) -> Site:
    """A Python spider has no site file, so its page's host is asked at the usual pace."""
    if project.site_path(name).exists():
        return project.site(name)
    return Site.model_validate({"start_urls": [page.url], "families": {"page": {"match": "^/"}}})


def _path(project: Project, case: Case) -> Path:
    return Cases(project.state).folder(case.id) / "styles.json"
