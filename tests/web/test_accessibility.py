"""axe looks at each page, wide and narrow, in light and dark."""

import pytest
from playwright.sync_api import expect

from tests.support.board import LIBRARIES
from tests.support.projects import require

pytestmark = pytest.mark.slow

AXE = LIBRARIES / "axe-core/axe.min.js"
CASE = "/cases/shop-product-1"
# What stands in the frames is the site's own work.
FAULTS = """async () => (await axe.run(document, {iframes: false})).violations
    .filter(one => ["serious", "critical"].includes(one.impact))
    .map(one => `${one.id}: ${one.nodes[0].html}`)"""


def faults_of(tab):
    tab.wait_for_load_state("networkidle")
    tab.evaluate("document.querySelectorAll('details').forEach(one => one.open = true)")
    tab.evaluate(AXE.read_text())
    found = set()
    for width, scheme in ((1280, "light"), (1280, "dark"), (390, "light")):
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(color_scheme=scheme)
        found |= set(tab.evaluate(FAULTS))
        if tab.evaluate("document.documentElement.scrollWidth") > width:
            found.add(f"it is wider than {width} pixels")
    return [f"{tab.url} {fault}" for fault in found]


def test_no_page_has_a_serious_fault(staged, pages, tab):
    require(AXE.exists(), "install npm, and run `make libraries`")
    shop = staged("in_review")
    address, faults = pages(shop.project), []
    for path in ("/", "/cases", CASE, "/sites/shop", "/sites/shop?which=held", "/sign-in", "/x"):
        tab.goto(address + path)
        faults += faults_of(tab)

    tab.goto(f"{address}{CASE}/fix")
    expect(tab.locator("#gate")).to_contain_text("passes")
    tab.frame_locator("#new-frame").locator(".fee").click()
    expect(tab.get_by_role("button", name="Waive")).to_be_visible()
    faults += faults_of(tab)

    tab.goto(f"{address}/new")
    faults += faults_of(tab)
    tab.get_by_label("Where the crawl starts").fill(shop.shop.url)
    tab.get_by_label("A name for the site").fill("other")
    tab.keyboard.press("Enter")
    tab.wait_for_url("**/new/*", wait_until="networkidle")
    tab.frame_locator("#new-frame").locator("h1").click()
    expect(tab.locator(".named")).to_be_visible()
    assert faults + faults_of(tab) == []
