"""What to wait for: the very elements that the selectors read."""

from parsel import css2xpath

from webmend.extract import Page
from webmend.extract.results import FOLLOW
from webmend.project.selectors import MAX_LENGTH, Selector
from webmend.repair.gate.reading import Reading, selectors_of
from webmend.repair.strategy.trouble import Trouble

UNKNOWN_TO_BROWSERS = ("has-class", "re:")
MOST = 3


def awaited(trouble: Trouble, shell: Page | None) -> str | None:
    """An XPath that holds once the shell has what every known-good page had."""
    if not (shell and (current := trouble.current)):
        return None
    readings = [Reading(current, example.page) for example in trouble.known_good]
    newest = min(readings, key=lambda reading: reading.extraction.layout or 0, default=None)
    layout = newest.layout if newest else current.selectors.layouts[0]
    alike = [reading.page for reading in readings if reading.layout == layout]
    always = {name for name, field in current.schema.fields.items() if field.required is True}
    tests = [
        test
        for target, selector in selectors_of(layout).items()
        if (layout.rows == selector if layout.rows else target in always) or FOLLOW in target
        if (test := _filled(selector))
        if not shell.root.xpath(test) and all(page.root.xpath(test) for page in alike)
    ]
    locator = f"/html[{' and '.join(tests[:MOST])}]"
    return locator if tests and len(locator) <= MAX_LENGTH else None


def _filled(selector: Selector) -> str | None:
    path = css2xpath(selector.css) if selector.css else selector.xpath or selector.in_
    is_a_path = path and path.startswith(("/", "(", ".", "descendant"))
    if not path or not is_a_path or any(name in path for name in UNKNOWN_TO_BROWSERS):
        return None
    holds_a_value = "meta" in path or "img" in path  # in an attribute, and not as text
    return path if holds_a_value else f"({path})[normalize-space()]"
