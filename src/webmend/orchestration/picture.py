"""Render a changed page with the selected nodes outlined. It is untrusted: no script or network."""

import hashlib
from collections.abc import Iterator
from dataclasses import replace
from logging import Logger
from pathlib import Path

from lxml import etree, html
from lxml.html import HtmlElement

from webmend.crawl.retrieval.engines import find_browser
from webmend.extract import Extractor
from webmend.history.cases import Case, Cases
from webmend.operate.comparison import compare
from webmend.page import Page
from webmend.project import Family, Project
from webmend.project.files import write_atomically
from webmend.review.drafts import CaseFiles

WIDTH, HEIGHT, MARGIN, TALLEST = 760, 360, 100, 1200
TIMEOUT_MS = 15_000
ACTIVE = ("script", "noscript", "link", "meta", "base", "iframe", "frame", "object", "embed")
NO_NETWORK = ["--host-resolver-rules=MAP * ~NOTFOUND", "--disable-background-networking"]
HEAD = """<!doctype html>
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<style>
  img, svg { max-width: 120px !important; max-height: 90px !important }
  [data-webmend] { outline: 3px solid var(--webmend) !important; outline-offset: 1px }
  [data-webmend]::after {
    content: attr(data-webmend) !important; background: var(--webmend); color: white;
    font: bold 13px sans-serif; padding: 1px 5px; margin-left: 6px; white-space: nowrap
  }
  [data-webmend^=old] { --webmend: #d64545; outline-style: dashed !important }
  [data-webmend^=new] { --webmend: #1f8a58 }
</style>"""


def picture_path(project: Project, case: Case) -> Path:
    """Name the picture by the report's digest, so that no candidate is shown with another's."""
    digest = hashlib.sha256(CaseFiles(project, case.id).report().encode()).hexdigest()[:12]
    return Cases(project.state).folder(case.id) / f"picture-{digest}.png"


def take_picture(project: Project, case: Case, log: Logger) -> None:
    """Save a picture in the case's folder, if there is a page and a browser."""
    from playwright.sync_api import Error

    path, browser = picture_path(project, case), find_browser()
    is_waiting = case.state in ("in_review", "needs_person")
    if path.exists() or not (browser and is_waiting and (markup := _outlined(project, case))):
        return
    try:
        content = render(markup, browser)
    except Error as error:
        log.warning(f"No picture of the page: {error.message}")
        return
    for former in path.parent.glob("picture-*.png"):
        former.unlink(missing_ok=True)
    write_atomically(path, content)


def render(markup: str, executable: str) -> bytes:
    """Return a PNG of the part of the page that holds the outlined nodes."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=NO_NETWORK)
        tab = browser.new_page(
            java_script_enabled=False, offline=True, viewport={"width": WIDTH, "height": HEIGHT}
        )
        tab.set_default_timeout(TIMEOUT_MS)
        tab.route("**/*", lambda route: route.abort())
        tab.set_content(HEAD + markup)
        marked = (tab.locator(f"[data-webmend^={age}]").all()[:20] for age in ("new", "old"))
        nodes = [node for group in marked for node in group]
        tops = [box["y"] for node in nodes if (box := node.bounding_box())] or [0]
        near = [top for top in tops if abs(top - tops[0]) < TALLEST / 2]
        y = max(0, min(near) - MARGIN)
        height = max(HEIGHT, max(near) + MARGIN - y)
        return tab.screenshot(
            full_page=True, clip={"x": 0, "y": y, "width": WIDTH, "height": height}
        )


def outline(page: Page, extractors: dict[str, Extractor], targets: list[str]) -> str:
    """Return the page's markup without active content, with each extractor's nodes labelled."""
    page = replace(page)  # The copy is parsed afresh, since its tree is about to be changed.
    labels = [
        (element, f"{age} selector: {target}")
        for age, extractor in extractors.items()
        for element, target in _chosen(extractor, page, targets)
    ]
    etree.strip_attributes(page.root, "data-webmend")
    for element, label in labels:
        element.set("data-webmend", label)
    etree.strip_elements(page.root, *ACTIVE, with_tail=False)
    return html.tostring(page.root, encoding="unicode")


def _outlined(project: Project, case: Case) -> str:
    family = Family(project, case.site, case.family)
    if not (case.alarms and family.selectors.versions()):
        return ""
    comparison = compare(case, family)
    evidence = comparison.evidence
    extractors = {"old": evidence.current} | ({"new": comparison.new} if comparison.new else {})
    newest, targets = [*extractors.values()][-1], case.targets
    pages = [page for page in evidence.changed if "html" in page.media_type]
    best = max(pages, key=lambda p: len({t for _, t in _chosen(newest, p, targets)}), default=None)
    return outline(best, extractors, targets) if best else ""


def _chosen(
    extractor: Extractor, page: Page, targets: list[str]
) -> Iterator[tuple[HtmlElement, str]]:
    """Yield the broken fields' elements, or every field's if only links or rows broke."""
    fields = [name for name in extractor.schema.fields if name in targets]
    for record in extractor(page).records:
        for name in fields or record.values:
            nodes = record.values[name].nodes
            yield from ((node.element, name) for node in nodes if node.element is not None)
