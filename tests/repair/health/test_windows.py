"""Crawls with different arguments: no alarm for another size, and every alarm for a redesign."""

import json
from dataclasses import dataclass

import pytest

from tests.support.crawling import rows
from tests.support.gazette import Gazette, titles
from tests.support.projects import read_jsonl, write
from tests.support.recipes import mend
from tests.support.web import Reply
from webmend.history import baselines
from webmend.history.baselines import baseline_for
from webmend.history.cases import Cases
from webmend.history.retention import tidy
from webmend.history.tables import Visit
from webmend.operate.crawling import crawl_and_judge
from webmend.operate.export import export
from webmend.operate.loop import find_cases, repair
from webmend.operate.scaffold import commit_files, init
from webmend.repair.health import accept, alarms_of
from webmend.review.canaries import advance
from webmend.review.changes import approve

WEEK, NEXT_WEEK = ("2026-01-05", "2026-01-09"), ("2026-01-10", "2026-01-14")
WEEKEND, MONDAY = ("2026-01-17", "2026-01-18"), ("2026-01-19", "2026-01-19")
NEXT = {"next": "//a[@class='next']/@href"}
FIELDS = {"title": {"type": "text"}, "published": {"type": "datetime"}}
LINKS = {
    "day": {"follow": {"editions": "//a[@class='edition']/@href"} | NEXT},
    "edition": {"fields": {"title": "//h1", "published": "//dd[@class='published']"}},
}
DATA = LINKS | {"day": {"follow": {"editions": {"json": "editions[].href"}}}}
ROWS = {
    "day": {
        "rows": "//li[@class='row']",
        "fields": {"title": "./a[@class='edition']", "published": "./time"},
        "follow": NEXT,
    }
}
LATEST = "<aside><a href='/edition/2025-12-01-5860'>The latest budget</a></aside>"
FORGETFUL = {"repair/policy.yaml": "retention: {history_days: 1e-9, page_days: 1e-9}\n"}


@dataclass
class Town:
    project: object
    gazette: Gazette

    def crawl(self, window=None, **options):
        """Crawl a range of dates, and return the alarms."""
        arguments = dict(zip(("since", "until"), window or (), strict=False))
        output = self.project.root / "out.jsonl"
        result = crawl_and_judge(self.project, "town", output, arguments=arguments, **options)
        self.run, self.health = result.run, result.health
        alarms = {(alarm.target, alarm.rule) for alarm in alarms_of(result.health)}
        assert self.health.healthy or alarms, self.run.reason
        return alarms

    def change(self, **design):
        vars(self.gazette).update(design)

    def written(self):
        return {record["title"] for record in read_jsonl(self.project.root / "out.jsonl")}

    def exported(self, **options):
        return {
            r["title"]: r["_meta"] for r in export(self.project, "town", **options).sheet.records
        }


@pytest.fixture
def town(serve, tmp_path):
    def build(layouts, first=WEEK, key="title", **design):
        gazette = Gazette(**design)
        families = {
            name: {"match": "^/editions" if name == "day" else "^/[ei]"} for name in layouts
        }
        files = {
            "spiders/town.yaml": f"""
                args: {{since: today, until: today}}
                start_requests:
                  url: {serve({"*": gazette}).url}/editions?date={{day:%d/%m/%Y}}
                  for_each: {{day: {{from: '{{since}}', to: '{{until}}'}}}}
                politeness: {{delay: 0, concurrency: 8, backoff: 0}}
                engines: [http]
                families: {families}""",
            f"selectors/town/{[*layouts][-1]}/schema.yaml": json.dumps(
                {"key": key, "fields": FIELDS}
            ),
        }
        for name, layout in layouts.items():
            files[f"selectors/town/{name}/v1.yaml"] = json.dumps({"layouts": [layout]})
        project = write(init(tmp_path / "project").root, files)
        commit_files(project, "Add the town", *files)
        built = Town(project, gazette)
        assert not first or built.crawl(first) == set()
        return built

    return build


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layouts", "design"),
    [
        (LINKS, {"page_size": 2, "aside": LATEST}),
        (LINKS, {"empty": "", "aside": LATEST}),
        (LINKS, {"empty": Reply("Not found", 404)}),
        (DATA, {"is_json": True}),
        (ROWS, {"page_size": 2}),
        (ROWS, {"empty": "", "aside": "<p>15 results</p>"}),
    ],
)
def test_a_smaller_or_an_empty_window_is_healthy(town, layouts, design):
    town = town(layouts, **design)
    town.change(each=1)
    assert town.crawl(WEEKEND) == set() == town.written()
    assert town.crawl(MONDAY) == set()
    assert town.written() == titles(*MONDAY, each=1)
    assert town.exported().keys() == titles(*WEEK) | town.written()
    assert not any(meta["stale"] for meta in town.exported().values())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("layouts", "before", "after", "alarm"),
    [
        (LINKS, {}, {"published": "date"}, ("published", "failed_checks")),
        (LINKS, {"aside": LATEST}, {"link": "title"}, ("follow:editions", "links_lost")),
        (LINKS, {}, {"link": "title", "folder": "issue"}, ("follow:editions", "links_lost")),
        (LINKS, {"page_size": 2}, {"onward": "more"}, ("follow:next", "links_lost")),
        (DATA, {"is_json": True}, {"json_key": "link"}, ("follow:editions", "links_lost")),
        (ROWS, {}, {"link": "title"}, ("title", "failed_checks")),
        (ROWS, {"empty": ""}, {"row": lambda n: "entry"}, (":rows", "rows_lost")),
        (ROWS, {}, {"row": lambda n: "row new" if n else "row"}, (":rows", "rows_lost")),
        (ROWS, {"page_size": 2}, {"onward": "more"}, ("follow:next", "links_lost")),
    ],
)
def test_a_redesign_between_windows_is_seen_and_mended(town, layouts, before, after, alarm):
    town = town(layouts, **before)
    assert town.crawl(WEEKEND) == set()
    write(town.project.root, FORGETFUL)
    tidy(town.project)
    (town.project.root / "repair/policy.yaml").write_text("")
    town.change(**after)
    assert alarm in town.crawl(NEXT_WEEK)
    assert alarm[0] in mend(town.project)
    assert town.crawl(NEXT_WEEK) == set()
    assert town.written() == titles(*NEXT_WEEK)


@pytest.mark.slow
def test_fingerprints_outlast_any_number_of_empty_windows(town, monkeypatch):
    monkeypatch.setattr(baselines, "REMEMBERED", 1)
    town = town(LINKS)
    town.crawl(WEEKEND)
    town.change(label="Expires", more_facts="<dt>Published</dt><dd>2 January 2026</dd>")
    assert ("published", "label_changed") in town.crawl(MONDAY)


@pytest.mark.slow
def test_an_empty_window_promotes_no_canary(town):
    town = town(ROWS)
    town.change(link="title")
    town.crawl(NEXT_WEEK)
    approve(town.project, repair(town.project).cases[0].id)
    town.crawl(WEEKEND)
    assert [step.action for step in advance(town.project)] == ["waiting"]
    town.crawl(NEXT_WEEK)
    assert [step.action for step in advance(town.project)] == ["widened"]


@pytest.mark.slow
def test_paging_that_the_baseline_never_needed_is_seen_to_be_lost(town):
    town = town(ROWS, page_size=3, onward="more")
    town.change(each=5)
    assert town.crawl(NEXT_WEEK) == {("follow:next", "links_lost")}


@pytest.mark.slow
def test_a_break_is_seen_among_many_empty_pages(town):
    town = town(ROWS)
    town.change(withdrawn=titles("2026-02-01", "2026-03-01"), row=lambda n: "entry")
    assert town.crawl(("2026-02-01", "2026-03-03")) == {(":rows", "rows_lost")}


@pytest.mark.slow
def test_a_parameter_that_the_site_now_ignores_is_an_alarm(town):
    town = town(ROWS)
    town.change(parameter="day")
    assert town.crawl(NEXT_WEEK) == {(":rows", "paging_repeats")}


@pytest.mark.slow
def test_a_site_that_has_moved_is_no_empty_window(town):
    town = town(LINKS, empty=Reply("Not found", 404))
    town.change(withdrawn=titles(*WEEK))
    assert town.crawl(WEEKEND) == {(":retrieval", "unretrieved")}


def test_a_weekend_in_the_first_crawl_does_not_hide_a_wrong_selector(town):
    town = town(LINKS, first=WEEKEND, link="title")
    assert ("follow:editions", "no_records") in town.crawl(NEXT_WEEK)


@pytest.mark.slow
def test_records_may_share_a_part_of_their_key(town):
    town = town(ROWS, key=["published", "title"], each=1)
    town.change(each=5)
    assert town.crawl(MONDAY) == set()


@pytest.mark.slow
def test_an_empty_window_does_not_close_a_case(town):
    town = town(ROWS)
    town.change(link="title")
    town.crawl(NEXT_WEEK)
    [case] = find_cases(town.project, "town")
    assert town.crawl(WEEKEND) == set()
    find_cases(town.project, "town")
    assert Cases(town.project.state).get(case.id).state == "open"


@pytest.mark.slow
def test_a_dismissal_teaches_how_an_empty_window_looks(town):
    town = town(ROWS, empty="<p>Closed</p><p>We rest</p><p>Come again</p><p>Thank you</p>")
    assert town.crawl(WEEKEND) == {(":rows", "rows_lost")}
    accept(town.project, town.run, "day")
    assert town.crawl(("2026-01-24", "2026-01-25")) == set()
    town.change(row=lambda n: "entry")
    assert town.crawl(MONDAY) == {(":rows", "rows_lost")}


@pytest.mark.slow
def test_a_recent_baseline_with_the_same_arguments_is_preferred(town):
    town = town(ROWS)
    first, family = town.run, town.project.family("town/day")
    town.crawl(MONDAY)
    monday = town.run
    town.crawl(WEEK)
    assert baseline_for(family, town.run).run == first.run
    write(town.project.root, FORGETFUL)
    assert baseline_for(family, town.run).run == monday.run


@pytest.mark.slow
@pytest.mark.parametrize("layouts", [LINKS, ROWS])
def test_only_the_window_that_last_saw_a_record_finds_it_gone(town, layouts):
    town, friday = town(layouts), (WEEK[1], WEEK[1])
    start, early, late = town.run.run, min(titles(WEEK[0], WEEK[0])), min(titles(*friday))
    town.crawl(friday)
    town.crawl(WEEKEND)
    assert town.crawl(refresh=True) == set() and town.written() == titles(*friday)
    write(town.project.root, FORGETFUL)
    town.change(withdrawn=(early, late))
    assert town.exported(since=start) == {}

    town.crawl(WEEK)
    assert {t: meta["change"] for t, meta in town.exported(since=start).items()} == {early: "gone"}
    tidy(town.project)
    assert town.exported().keys() == titles(*WEEK) - {early}
    town.crawl(friday)
    town.crawl(MONDAY)
    tidy(town.project)
    assert town.exported().keys() == titles(*WEEK) - {early, late} | titles(*MONDAY)


@pytest.mark.slow
def test_windows_that_ran_once_expire_but_for_their_current_records(town):
    town = town(LINKS)
    first = town.run.run
    town.crawl(MONDAY)
    write(town.project.root, FORGETFUL)
    tidy(town.project)
    assert town.exported().keys() == titles(*WEEK) | titles(*MONDAY)
    assert {visit.family for visit in rows(town.project, Visit, f"run = '{first}'")} == {"edition"}
