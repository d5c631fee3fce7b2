"""A Python spider's case has the same review page, and is fixed by pointing too."""

import pytest
from playwright.sync_api import expect

from tests.adopt.test_repair import BASE, broken, shops  # noqa: F401
from tests.adopt.test_watching import RENAMED
from webmend.operate.loop import repair

pytestmark = pytest.mark.slow


def test_a_literal_is_shown_fixed_by_pointing_and_approved(shops, pages, tab):  # noqa: F811
    [case] = repair(shops.project).cases
    tab.goto(f"{pages(shops.project)}/cases/{case.id}")
    expect(tab.locator(".diff .added").first).to_contain_text("b.amount::text")
    frame = tab.frame_locator("#new-frame")
    expect(frame.locator("webmend-marks span.now")).to_have_text("price")

    tab.keyboard.press("f")
    tab.get_by_label("Selector for price").fill("nothing")
    expect(tab.locator("#gate")).to_contain_text("refuses")
    frame.locator(".amount").click()
    expect(tab.locator("#gate")).to_have_text("The gate passes it")
    tab.get_by_role("button", name="Open the change").click()
    expect(tab.get_by_role("status")).to_contain_text("waits for review")
    tab.get_by_role("button", name="Approve").click()
    expect(tab.get_by_role("status")).to_contain_text("Merged")
    assert shops.base() != BASE
    assert len(shops.crawl("north", RENAMED)) == 12
    tab.goto(f"{pages(shops.project)}/cases/{case.id}")
    expect(tab.locator(".diff .added").first).to_contain_text("amount")
