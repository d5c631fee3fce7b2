"""A built link's selector reads a value, such as a cursor, that gave the known request."""

from collections.abc import Iterator
from contextlib import suppress

from webmend.extract import Extractor
from webmend.extract.links import Links
from webmend.extract.results import FOLLOW
from webmend.learn.links import next_selectors
from webmend.learn.targets import layout_of
from webmend.learn.tasks import Proposal, RepairTask
from webmend.page import Page
from webmend.page.controls import locator_of
from webmend.page.embedded import Path, jmespath_key, leaves, walk
from webmend.page.limits import Unreadable
from webmend.project.paging import NEXT
from webmend.project.selectors import Selector

MAX_CANDIDATES = 200  # This is a cost limit.
SAME_REQUESTS = "it gives the requests that the known-good pages gave"
SAME_NAME = "the value has moved, and its name still says what it is"
NO_SELECTOR = "no selector reads it: it is built from the records, as requests: or paging: say"
NOT_FOUND = "no value on the pages gives the requests that the known-good pages gave"


def built_targets(task: RepairTask) -> list[str]:
    layouts = [layout_of(task.current, page) for page in task.changed]
    links = (target for target in task.targets if target.startswith(FOLLOW))
    return [t for t in links if any(one.is_built(t.removeprefix(FOLLOW)) for one in layouts)]


def find_value(task: RepairTask, target: str) -> Proposal:
    name = target.removeprefix(FOLLOW)
    if not (old := layout_of(task.current, task.changed[0]).follow.get(name)):
        return Proposal(notes={target: NO_SELECTOR})
    recorded = {e.page.url: e.links[name] for e in task.known_good if name in e.links}
    options = dict.fromkeys(one for page in task.changed for one in _candidates(page, old))
    allowed = [one for one in options if one not in task.refused(target)]
    # Those that kept the value's name come first, so the limit and any tie spare them.
    allowed.sort(key=lambda one: _last_key(one) != _last_key(old))
    allowed = allowed[:MAX_CANDIDATES]
    known = [page for page in task.changed if page.url in recorded]
    tried = {page.url: _tried(task.current, page, name, allowed) for page in known}
    for one in allowed if any(recorded[url] for url in tried) else ():
        if all(links[one] == recorded[url] for url, links in tried.items()):
            return Proposal({target: one}, {target: SAME_REQUESTS})
    # A cursor may differ from crawl to crawl, and another window has other pages.
    named = (one for page in task.changed for one in by_name(task.current, page, name))
    if found := next((one for one in named if one in allowed), None):
        return Proposal({target: found}, {target: SAME_NAME})
    return Proposal(notes={target: NOT_FOUND})


def by_name(current: Extractor, page: Page, name: str) -> list[Selector]:
    """List what reads the only value with the former name or, in HTML, a link to the next page."""
    if not (old := layout_of(current, page).follow.get(name)):
        return []
    if page.json is not None:
        options = [one for one in _candidates(page, old) if _last_key(one) == _last_key(old)]
        options = options if len(options) == 1 else []
    else:
        labelled = next_selectors(page) if name == NEXT else ()
        options = [Selector(xpath=one.xpath, regex=old.regex) for one in labelled]
    return [one for one, keys in _tried(current, page, name, options).items() if keys]


def offered(current: Extractor, page: Page, name: str) -> set[str]:
    """Return the requests that a link would give with any of a page's values for its own."""
    if not (old := layout_of(current, page).follow.get(name)):
        return set()
    options = list(dict.fromkeys(_candidates(page, old)))[:MAX_CANDIDATES]
    return {key for keys in _tried(current, page, name, options).values() for key in keys}


def _tried(
    current: Extractor, page: Page, name: str, selectors: list[Selector]
) -> dict[Selector, list[str]]:
    """Give the requests that a link makes on a page with each of these selectors."""
    layout, records = layout_of(current, page), current(page).records
    found: dict[Selector, list[str]] = {selector: [] for selector in selectors}
    for selector in selectors:
        with suppress(Unreadable):
            changed = layout.model_copy(update={"follow": layout.follow | {name: selector}})
            found[selector] = [one.key for one in Links(changed, page, records).by_name[name]]
    return found


def _candidates(page: Page, old: Selector) -> Iterator[Selector]:
    """Yield the page's single values. Each keeps the regex that narrowed the former one."""
    if page.json is not None:
        lengths = {path: len(data) for path, data in walk(page.json) if isinstance(data, list)}
        paths = (_path(path, lengths) for path, _ in leaves(page.json))
        yield from (Selector(json_=path, regex=old.regex) for path in paths if path)
        return
    xpaths = [one.xpath for one in next_selectors(page)]
    xpaths += [f"{locator_of(one)}/@value" for one in page.root.xpath("//input[@name][@value]")]
    xpaths += [f"{locator_of(one)}/@href" for one in page.root.xpath("//a[@href]")]
    xpaths += [f"//@{name}" for one in page.root.iter("*") for name in one.attrib if _is_data(name)]
    yield from (Selector(xpath=xpath, regex=old.regex) for xpath in dict.fromkeys(xpaths))


def _is_data(attribute: str) -> bool:
    return attribute.startswith("data-") and attribute.replace("-", "").isalnum()


def _path(path: Path, lengths: dict[Path, int]) -> str | None:
    """Write a path that leads through no list, or only through its last item, as a cursor's may."""
    steps = []
    for index, step in enumerate(path):
        if isinstance(step, int) and step != lengths[path[:index]] - 1:
            return None
        steps.append("[-1]" if isinstance(step, int) else f".{jmespath_key(step)}")
    return "".join(steps).removeprefix(".")


def _last_key(selector: Selector) -> str:
    return (selector.json_ or "").rpartition(".")[2].replace("_", "").lower()
