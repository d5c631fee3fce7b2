"""A job board that can change how it serves its pages, and projects that have crawled it."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.projects import require, write
from tests.support.web import LoopbackSite, Reply
from webmend.crawl.fetcher import find_browser
from webmend.crawl.run import crawl
from webmend.history.ledger import Ledger
from webmend.operate.fixtures import add_fixtures
from webmend.operate.loop import repair
from webmend.operate.scaffold import commit_files, init
from webmend.project import Project
from webmend.repair.health import alarms_of, judge
from webmend.review.changes import approve
from webmend.review.drafts import CaseFiles

TITLES = ["Night Porter", "Staff Nurse", "Crane Operator", "Payroll Clerk", "Sous Chef"]
TITLES += ["Archivist", "Tax Adviser", "Piano Tuner", "Harbour Pilot", "Copy Editor"]
JOBS = [
    {
        "ref": f"JB-{4100 + 7 * n}",
        "title": title,
        "town": ["Leeds", "Bristol", "Cardiff"][n % 3],
        "salary": f"{21000 + 1300 * n}.00",
    }
    for n, title in enumerate(TITLES)
]
SIZE, LAST = 4, 3  # rows on a page, and pages
LIBRARIES = Path(__file__).parents[2] / ".venv/node_modules"
NOT_FOUND = Reply("<h1>Page not found</h1>", 404)
ABOUT = "<p>You will work with colleagues on a wide range of tasks. We offer a pension.</p>"
SCHEMA = """
    key: [ref]
    fields:
      ref: {type: text, description: The vacancy's reference}
      title: {type: text, description: The job title}
      town: {type: text, description: Where the job is}
      salary: {type: price, description: The yearly pay}
"""
FIELDS = "ref: {css: .ref}, town: {css: .town}, salary: {css: .salary}"
SITE = """
    # Ask Priya before changing the pace.
    start_urls:
      - {url}{home}
    locale: en-GB
    politeness: {{delay: 0, concurrency: 4, backoff: 0.01}}
    families:
{job}
      listing:
        match: ^{home}(\\?page=\\d+)?$  # with its further pages
"""
JOB_RULE = "      job: {match: '^/jobs/\\d+$'}"
STYLES = {
    # The scout follows every link, and leaves it to the families' patterns to choose.
    "scouted": {
        "job": f"{{fields: {{title: //h1, {FIELDS}}}, follow: {{links: //a/@href}}}}",
        "listing": """{follow: {records: "//a[contains(@href, '/jobs/')]/@href",
            listings: "//a[not(contains(@href, '/jobs/'))]/@href"}}""",
    },
    "by_hand": {
        "job": f"{{fields: {{title: //h1, {FIELDS}}}}}",
        "listing": """{follow: {jobs: "//li[@class='card']/a/@href",
            next: "//a[@rel='next']/@href"}}""",
    },
    "counted": {
        "listing": f"""{{rows: {{css: li.card}}, fields: {{title: .//a, {FIELDS}}},
            paging: {{page: page}}}}"""
    },
    # The scout now writes selectors like these, which know a record's link by its address.
    "by_address": {
        "job": f"{{fields: {{title: //h1, {FIELDS}}}}}",
        "listing": """{follow: {records: "//a[contains(@href, '/jobs/')]/@href",
            next: "//a[@rel='next']/@href"}}""",
    },
    "rows": {
        "listing": f"""{{rows: {{css: li.card}}, fields: {{title: .//a, {FIELDS}}},
            follow: {{next: "//a[@rel='next']/@href"}}}}"""
    },
}


def number(job):
    return job["ref"][3:]


def as_json(data):
    return Reply(json.dumps(data), headers={"Content-Type": "application/json"})


def bare(body, script=""):
    script = script and f"<script>{script}</script>"
    head = "<!doctype html><html lang='en-GB'><head><title>Hirewell</title></head>"
    return f"{head}<body>{body}{script}</body></html>"


def page(main, script="", after=""):
    menu = "<nav><a href='/about'>About</a> <a href='/contact'>Contact</a></nav>"
    frame = f"<header><a href='/'>Hirewell</a>{menu}</header><main>{main}</main>{after}"
    return bare(f"{frame}<footer><p>© Hirewell</p></footer>", script)


class Board:
    """The board as it was. A change is a subclass."""

    home, has_rows = "/", False
    files = ()  # of the libraries that it serves

    def __init__(self, **settings):
        vars(self).update(settings)

    def __call__(self, request):
        """Answer with a copy, since requests come on several threads."""
        return type(self)(**vars(self) | {"request": request}).answer(request.path)

    def answer(self, path):
        for job in self.jobs():
            if path == self.href(job):
                return self.job_page(job)
        for n in range(1, LAST + 1):
            if path == self.list_href(n):
                return self.list_page(n)
        return page(f"<h1>About us</h1>{ABOUT * 3}") if path in ("/about", "/") else NOT_FOUND

    def cookie(self, name):
        pairs = (pair.partition("=") for pair in self.request.headers.get("Cookie", "").split("; "))
        return next((value for key, _, value in pairs if key == name), None)

    def jobs(self):
        return JOBS

    def on_page(self, n):
        return self.jobs()[(n - 1) * SIZE : n * SIZE]

    def href(self, job):
        return f"/jobs/{number(job)}"

    def list_href(self, n):
        return self.home + f"?page={n}" * (n > 1)

    def facts(self, job):
        pay = f"£{float(job['salary']):,.2f}"
        shown = {"Reference": ("ref", job["ref"]), "Town": ("town", job["town"])}
        shown["Salary"] = ("salary", pay)
        pairs = (f"<dt>{k}</dt><dd class='{name}'>{text}</dd>" for k, (name, text) in shown.items())
        return f"<dl>{''.join(pairs)}</dl>"

    def cards(self, n):
        return "".join(
            f"<li class='card'><a href='{self.href(job)}'>{job['title']}</a> "
            f"{self.facts(job) if self.has_rows else job['town']}</li>"
            for job in self.on_page(n)
        )

    def pager(self, n):
        return f"<a rel='next' href='{self.list_href(n + 1)}'>Next</a>" * (n < LAST)

    def listing(self, n):
        return f"<h1>Latest vacancies</h1><ul class='jobs'>{self.cards(n)}</ul>{self.pager(n)}"

    def article(self, job):
        return f"<article><h1>{job['title']}</h1>{self.facts(job)}{ABOUT * 2}</article>"

    def list_page(self, n):
        return page(self.listing(n))

    def job_page(self, job):
        return page(self.article(job))


@dataclass
class Recruiter:
    """This is a user whose project crawls the board."""

    project: Project
    site: LoopbackSite
    settings: dict

    def serve(self, kind=Board, **settings):
        for file in kind.files:
            require((LIBRARIES / file).exists(), "install npm, and run `make libraries`")
        self.site.pages = {"*": kind(**self.settings | settings)}

    def crawl(self):
        """Return whether the crawl was healthy, and gave every job its true values."""
        run, ledger = crawl(self.project, "board"), Ledger(self.project.state)
        sql = "SELECT record FROM items WHERE run = ? AND state = 'delivered'"
        records = [row["record"] for row in ledger.query(sql, run.run)]
        records = [record | {"salary": f"{float(record['salary']):.2f}"} for record in records]
        self.records = sorted(records, key=lambda record: record["ref"])
        sql = "SELECT 1 FROM attempts WHERE run = ? AND engine = 'browser'"
        self.browser_pages = len(ledger.query(sql, run.run))
        self.alarms = [str(alarm) for alarm in alarms_of(judge(self.project, run))]
        return not self.alarms and self.records == JOBS

    def break_with(self, kind, **settings):
        self.serve(kind, **settings)
        self.crawl()
        assert self.alarms

    def repair(self):
        [case] = [case for case in repair(self.project).cases if case.state != "resolved"]
        self.report = CaseFiles(self.project, case.id).report()
        return case

    def mend(self):
        """Repair and approve once, which must be enough."""
        case = self.repair()
        assert case.state == "in_review", self.report
        approve(self.project, case.id)
        assert self.crawl(), (self.alarms, len(self.records), self.report)
        return case


@pytest.fixture(scope="session")
def healthy_boards(tmp_path_factory):
    made = {}

    def make(style, home):
        if (style, home) not in made:
            project, site = init(tmp_path_factory.mktemp("board") / "project"), LoopbackSite()
            rule = JOB_RULE * ("job" in STYLES[style])
            files = {"spiders/board.yaml": SITE.format(url=site.url, home=home, job=rule)}
            for family, layout in STYLES[style].items():
                files[f"selectors/board/{family}/v1.yaml"] = f"layouts: [{layout}]"
            files[f"selectors/board/{next(iter(STYLES[style]))}/schema.yaml"] = SCHEMA
            write(project.root, files)
            user = Recruiter(project, site, {"home": home, "has_rows": not rule})
            user.serve()
            assert user.crawl(), user.alarms
            add_fixtures(project, "board", 3)
            commit_files(project, "Crawl the board", *files, "fixtures")
            made[style, home] = user
        return made[style, home]

    yield make
    for user in made.values():
        user.site.close()


@pytest.fixture
def recruiter(healthy_boards, tmp_path):
    """Gives a project of the test's own, with a healthy crawl and fixtures."""

    def copy(style="scouted", home="/", browser=True):
        require(find_browser() or not browser, "install Chromium")
        made = healthy_boards(style, home)
        root = shutil.copytree(made.project.root, tmp_path / "project")
        user = Recruiter(Project(root), made.site, made.settings)
        user.serve()
        return user

    return copy


def library(path):
    """Return a file of a JavaScript library that `make` has installed."""
    return Reply((LIBRARIES / path).read_bytes(), headers={"Content-Type": "text/javascript"})
