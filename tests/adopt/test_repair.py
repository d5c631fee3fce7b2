"""Spiders that share a base class, from a break to a one-line change, its proof or its revert."""

import json
import shutil
from dataclasses import replace

import pytest

from tests.adopt.test_watching import RENAMED, USUAL, Design
from tests.support.gitea import running_gitea
from tests.support.projects import read_jsonl, write
from tests.support.projects import webmend as command
from tests.support.spiders import commit_all, scrapy
from tests.support.teams import Team
from tests.support.web import LoopbackSite
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import now
from webmend.operate.backfill import backfill
from webmend.operate.loop import detect_breaks, packet_of, repair, take_candidate
from webmend.orchestration.crawling import crawl_since
from webmend.orchestration.schedules import site_schedules
from webmend.project import Project
from webmend.review.changes import GateError, approve, reject
from webmend.review.pulls.heads import PullHead
from webmend.review.repository import Repository
from webmend.review.summary import summarize_case

pytestmark = pytest.mark.slow

BASE = """import scrapy


class ShopSpider(scrapy.Spider):
\tPRICE = ".price::text"  # in pounds

\tdef __init__(self, url, password=""):
\t\tself.start_urls = [url]

\tdef parse(self, response):
\t\tfor link in response.css("a.card"):
\t\t\tyield response.follow(link, self.product, cb_kwargs={"name": link.css("::text").get()})
\t\tyield from response.follow_all(css="a.next")

\tdef product(self, response, name):
\t\tyield {"name": name, "price": float(response.css(self.PRICE).get().strip("£"))}
""".replace("\n", "\r\n").encode()
FILES = {
    "scrapy.cfg": "[settings]\ndefault = shops.settings\n",
    "shops/__init__.py": "",
    "shops/settings.py": """
        SPIDER_MODULES = ["shops.spiders"]
        ADDONS = {"webmend.Addon": 500}
        TELNETCONSOLE_ENABLED = REMOTE_CONTROL_ENABLED = False
    """,
    "shops/spiders.py": """
        from shops.base import ShopSpider

        class North(ShopSpider):
            name = "north"

        class South(ShopSpider):
            name = "south"
    """,
}


class Shops:
    def __init__(self, project, sites):
        self.project, self.sites = project, sites

    def crawl(self, name, design):
        self.sites[name].pages = design.pages()
        arguments = ("-a", f"url={self.sites[name].url}/", "-a", "password=open sesame")
        scrapy(self.project.root, "crawl", name, *arguments, "-O", ".webmend/items.jsonl")
        return sorted(read_jsonl(self.project.state / "items.jsonl"), key=lambda item: item["name"])

    def base(self):
        return (self.project.root / "shops/base.py").read_bytes()


@pytest.fixture(scope="module")
def broken(tmp_path_factory):
    """Both spiders have had a healthy crawl, and the northern shop has since been redesigned."""
    project = write(tmp_path_factory.mktemp("shops"), FILES)
    (project.root / "shops/base.py").write_bytes(BASE)
    (project.root / "shops/base.py").chmod(0o755)
    commit_all(project)
    shops = Shops(project, {"north": LoopbackSite({}), "south": LoopbackSite({})})
    items = shops.crawl("north", USUAL)
    shops.crawl("south", USUAL)
    assert len(items) == 12 and shops.crawl("north", RENAMED) == []
    yield shops, items
    for site in shops.sites.values():
        site.close()


@pytest.fixture
def shops(broken, tmp_path):
    copy = shutil.copytree(broken[0].project.root, tmp_path / "shops")
    return Shops(Project(copy), broken[0].sites)


def test_one_change_mends_both_spiders_and_their_lost_items_are_recovered(shops, broken):
    project = shops.project
    shops.crawl("south", RENAMED)
    [case] = [case for case in repair(project).cases if case.state != "resolved"]
    assert (case.state, case.callbacks) == ("in_review", ["north/product", "south/product"])
    summary = summarize_case(project, case.id)
    assert "The old design is dropped" in summary.report and "mode" not in summary.diff
    assert backfill(project, "north") == []

    assert approve(project, case.id).state == "approved"
    assert shops.base() == BASE.replace(b".price::text", b"b.amount::text")
    assert shops.crawl("north", RENAMED) == broken[1]
    assert [case.state for case in repair(project).cases] == ["resolved"]
    recovered = [{k: one[k] for k in ("name", "price")} for one in backfill(project, "north")]
    assert sorted(recovered, key=lambda item: item["name"]) == broken[1]
    assert backfill(project, "north") == []

    stored = json.dumps(Ledger(project.state).query("SELECT spider FROM runs"))
    assert "REDACTED" in stored and "sesame" not in stored
    shutil.rmtree(project.state)  # as in CI
    assert "south/product: passed on 4 fixtures" in command(project, "replay").stdout
    (project.root / "shops/base.py").write_bytes(shops.base().replace(b"float(", b"str("))
    assert "price, regression" in command(project, "replay", "north", expect=1).stdout


def test_a_spider_that_still_has_the_old_design_keeps_it_and_edits_are_replayed(shops):
    project, repository = shops.project, Repository(shops.project)
    [case] = repair(project).cases
    mended = BASE.replace(b".price::text", b".price::text, b.amount::text")
    assert repository.read(case.branch, "shops/base.py") == mended
    assert "`south/product` yields what it did" in summarize_case(project, case.id).report
    assert PullHead.replayed(repository, "main", case.branch).failures == []

    def edit(old, new):
        files = {"shops/base.py": mended.replace(old, new)}
        repository.point(case.branch, repository.commit(case.branch, files, "Edit"))
        return PullHead.replayed(repository, "main", case.branch).failures[0]

    assert "runs no unreviewed code" in edit(b"import scrapy", b"import scrapy; open('ran', 'w')")
    assert not (project.root / "ran").exists()
    assert "raises AttributeError" in edit(b"b.amount", b"b.other")
    with pytest.raises(GateError, match="raises AttributeError"):
        approve(project, case.id)

    reject(project, case.id, why="not this way")
    shops.crawl("north", RENAMED)
    assert [case.state for case in repair(project).cases] == ["rejected"]


def test_a_pull_request_of_one_line_is_merged_on_the_forge_and_proved(shops, broken, monkeypatch):
    with running_gitea() as gitea:
        monkeypatch.setenv("GITEA_TOKEN", gitea.token)
        team = Team(gitea, shops.project).set_up()
        [case] = repair(shops.project).cases
        team.sync()
        assert team.status() == "success"
        assert [path for path in team.files(1) if path.endswith(".py")] == ["shops/base.py"]
        assert shops.base() == BASE

        team.merge()
        team.sync()
        assert shops.base() == BASE.replace(b".price::text", b".price::text, b.amount::text")
        assert shops.crawl("north", RENAMED) == broken[1]
        repair(shops.project)
        assert team.cases.get(case.id).state == "resolved"


def test_an_unhealthy_crawl_after_the_change_offers_a_revert(shops):
    project = shops.project
    [case] = repair(project).cases
    approve(project, case.id)
    shops.crawl("north", replace(Design(), offer="<p>Ask us for a price.</p>"))
    [case] = repair(project).cases
    assert case.state == "in_review" and case.reason.startswith("Revert")
    assert [case.state for case in repair(project).cases] == ["in_review"]
    assert approve(project, case.id).state == "resolved"
    assert shops.base() == BASE and Cases(project.state).live() == []
    command(project, "replay")


def test_dagster_schedules_and_crawls_a_spider(shops):
    project = write(shops.project.root, {"repair/policy.yaml": "schedules: {south: '0 6 * * *'}"})
    assert [(s.name, s.cron_schedule) for s in site_schedules(project)] == [
        ("crawl_south", "0 6 * * *")
    ]
    shops.sites["south"].pages = USUAL.pages()
    run = crawl_since(project, "south", now(), print, {"url": shops.sites["south"].url})
    assert (run.state, run.records) == ("complete", 12)


def test_a_candidate_goes_through_the_same_gate_and_is_written_as_css(shops, tmp_path):
    project = shops.project
    [case] = detect_breaks(project).cases
    assert "price" in packet_of(project, case.id)
    (answer := tmp_path / "answer.yaml").write_text(
        "answers: [{target: price, xpath: \"//div[@class='buy']/b\"}]"
    )
    [case] = take_candidate(project, case.id, answer).cases
    assert '".price::text, div.buy > b::text"' in summarize_case(project, case.id).diff
