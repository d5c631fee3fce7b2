"""`webmend ui` as a reviewer meets it: the real daemon, the real web server, and Chromium."""

import os
import signal
import subprocess
import sys
from urllib.parse import urljoin

import httpx2
import pytest
from playwright.sync_api import expect

from tests.support.browsing import PATIENCE_MS, browser_tab
from tests.support.fleet import NEW, add_site, eventually, free_port, shop_pages
from tests.support.projects import webmend, write
from tests.support.spiders import commit_all, start_project
from webmend.crawl.run import crawl
from webmend.demo.shop import Shop
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Run

pytestmark = pytest.mark.slow

CASE = "shop-product-1"
MARKUP = "[win](http://127.0.0.1:1/win) ![x](http://127.0.0.1:1/x.png) <b>@all</b>"


@pytest.fixture
def tab():
    with browser_tab(1500, 1200, is_another_program=True) as opened:
        yield opened


@pytest.fixture
def ui(project, tab):
    write(project.root, {"spiders/bad.yaml": "start_urls: ["})
    command = [sys.executable, "-m", "webmend", "ui", "--port", str(free_port())]
    command += ["--user-header", "X-User"]
    tab.set_extra_http_headers({"X-User": "reviewer-1"})
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.terminate()


def test_a_scheduled_crawl_breaks_and_a_reviewer_approves_its_repair(project, serve, ui, tab):
    address = ui.stdout.readline().strip()
    assert httpx2.post(urljoin(address, "/graphql"), trust_env=False).status_code == 401
    assert "running already" in webmend(project, "ui", "--port", free_port(), expect=2).stderr

    site = serve(shop_pages())
    add_site(project, "shop", site.url)
    crawl(project, "shop")
    site.pages |= shop_pages(NEW.replace("<span", f'<span title="{MARKUP}"'))
    unscheduled = project.site_path("shop").read_text()
    project.site_path("shop").write_text(f"{unscheduled}\nschedule: '* * * * *'\n")
    eventually(lambda: site.paths.count("/") > 1)
    project.site_path("shop").write_text(unscheduled)
    eventually(lambda: any(project.state.glob("cases/*/picture-*.png")))

    tab.goto(address)
    tab.get_by_role("link", name="Dagster").click()
    tab.get_by_role("link", name="In review").first.click()
    expect(tab.get_by_alt_text("Pages by crawl")).to_be_visible(timeout=PATIENCE_MS)
    tab.get_by_role("row", name="evidence").get_by_text("[Show Markdown]").click()
    expect(tab.get_by_alt_text("The page")).to_be_visible(timeout=PATIENCE_MS)
    expect(tab.get_by_text("[win](http://127.0.0.1:1/win)").first).to_be_attached()
    assert tab.locator("a[href*=':1/'], img[src*=':1/']").count() == 0

    tab.goto(tab.get_by_role("link", name="Approve").last.evaluate("link => link.href"))
    tab.get_by_text("(your reason)").first.click()
    tab.keyboard.press("End")
    tab.keyboard.insert_text("it's right: prices match")
    tab.get_by_role("button", name="Launch Run").click()
    eventually(lambda: Cases(project.state).get(CASE).state == "approved")
    [approved] = Ledger(project.state).rows(Event, "kind = 'case_approved'")
    assert approved.actor == "reviewer-1"
    assert approved.reason == "it's right: prices match"
    assert project.family("shop/product").selectors.rollout().canary.version == 2

    children = subprocess.check_output(["pgrep", "-P", str(ui.pid)], text=True).split()
    ui.send_signal(signal.SIGINT)
    assert ui.wait(120) == 0
    with pytest.raises(ProcessLookupError):
        os.killpg(int(children[0]), 0)


def test_a_plain_scrapy_project_gets_the_pages_and_its_spiders_schedule(tmp_path):
    command = [sys.executable, "-m", "webmend", "ui", "--port", str(free_port())]
    with Shop() as shop:
        project = start_project(tmp_path, shop.url)
        write(tmp_path, {"repair/policy.yaml": "schedules: {shop: '* * * * *'}"})
        commit_all(project)
        with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as ui:
            try:
                address = ui.stdout.readline().strip()
                assert address.startswith("http")
                ledger = Ledger(project.state)
                runs = eventually(lambda: ledger.rows(Run, "state = 'complete'"), seconds=300)
                with httpx2.Client(trust_env=False, follow_redirects=True) as client:
                    assert "shop" in client.get(address).text
            finally:
                ui.terminate()
    assert runs[0].site == "shop" and runs[0].records
    assert not (tmp_path / "pipelines").exists()
