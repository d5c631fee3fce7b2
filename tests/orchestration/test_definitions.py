import os
import re
import sys
import time
from datetime import UTC, datetime
from urllib.parse import parse_qs, urlsplit
from zoneinfo import ZoneInfo

import dagster as dg
import pytest
import yaml

from tests.support.fleet import NEW, WARES, add_site, shop_pages
from tests.support.projects import write
from webmend.crawl.run import crawl
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Item, Run, now
from webmend.project.strategy import Strategy
from webmend.review.drafts import CaseFiles, Draft, canary_files

CASE = "shop-product-1"
EVIDENCE = "evidence: picture, values, checks, diff"
NOWHERE = "http://127.0.0.1:1"  # for sites that are never crawled


def checks(result):
    return {check.check_name: check.passed for check in result.get_asset_check_evaluations()}


def link_config(page, label, typed=None):
    """The config behind a link, after a person has typed over its placeholder."""
    row = next(row for row in page.values() if row.startswith(f"**[{label}]"))
    assert len(row) < 1000, "Dagster would fold it away"
    text = parse_qs(urlsplit(re.search(r"\]\(([^)]+)\)", row)[1]).query)["config"][0]
    return yaml.safe_load(re.sub(r"\(your reason\)|//your/xpath", typed, text) if typed else text)


def launch(daemon, job, label, typed=None):
    daemon.tick("case_pages")
    config = link_config(daemon.page("changes", CASE), label, typed)
    daemon.run(job, run_config=config)
    return config


def overview(daemon):
    result = daemon.run("refresh_overview")
    return {name for name, passed in checks(result).items() if not passed}, daemon.page("overview")


@pytest.fixture
def broken(daemon, project, serve):
    """A shop that was healthy, was redesigned, and was crawled again, all outside Dagster."""
    site = serve(shop_pages())
    add_site(project, "shop", site.url)
    crawl(project, "shop")
    site.pages |= shop_pages(NEW)
    crawl(project, "shop")
    [inspection] = daemon.follow("finished_crawls")
    daemon.follow("live_cases")
    return inspection


@pytest.mark.slow
def test_an_empty_project_loads_with_the_whole_graph(daemon):
    dg.Definitions.validate_loadable(daemon.defs)
    graph = daemon.defs.resolve_asset_graph()
    order = [key.to_user_string() for key in graph.toposorted_asset_keys]
    loop = ["crawl", "attempt_history", "cases", "proposals", "replay", "changes", "rollouts"]
    assert [name for name in order if name in loop] == loop
    assert [daemon.tick(name) for name in ("finished_crawls", "live_cases")] == [[], []]


@pytest.mark.slow
def test_each_site_has_its_own_schedule_and_a_broken_file_stops_no_other(daemon, project):
    add_site(project, "a.b", NOWHERE, "schedule: {cron: '0 6 * * *', timezone: Asia/Tokyo}")
    add_site(project, "a-b", NOWHERE, "schedule: '@daily'")
    write(project.root, {"spiders/bad.yaml": "start_urls: ["})

    schedules = daemon.load().schedules
    assert {(s.cron_schedule, s.execution_timezone) for s in schedules} == {
        ("0 6 * * *", "Asia/Tokyo"),
        ("0 0 * * *", "UTC"),
    }
    repository = daemon.defs.get_repository_def()
    context = dg.build_schedule_context(daemon.instance, now(), repository_def=repository)
    ticks = [schedule.evaluate_tick(context) for schedule in schedules]
    assert sorted(r.partition_key for tick in ticks for r in tick.run_requests) == ["a-b", "a.b"]

    [refreshed] = daemon.follow("watchdog")
    assert not checks(refreshed)["files_valid"]
    assert "bad.yaml" in daemon.page("overview")["1. bad file"]


@pytest.mark.slow
def test_a_failure_goes_to_review_and_from_approval_to_recovered_records(daemon, project, broken):
    assert checks(broken) == {"pages_retrieved": True, "records_valid": False}
    assert Cases(project.state).get(CASE).state == "in_review"
    assert daemon.tick("finished_crawls") == daemon.tick("live_cases") == []
    [refreshed] = daemon.follow("watchdog")
    assert not checks(refreshed)["nothing_waits_for_a_person"]
    assert "[In review]" in daemon.page("overview")[CASE]

    events = Ledger(project.state).rows(Event)
    daemon.run("inspect_site", "shop")
    daemon.run("repair_case", CASE)
    assert Ledger(project.state).rows(Event) == events, "a step that runs again changes nothing"

    page = daemon.page("changes", CASE)
    assert "+++ b/selectors/shop/product/v2.yaml" in page[EVIDENCE]
    assert "6 of 6 failed" in page["since"]
    config = link_config(page, "Approve")
    config["ops"]["approval"]["config"] |= {"by": "a reviewer", "why": "prices match"}
    daemon.run("approve", run_config=config)
    [approved] = Ledger(project.state).rows(Event, "kind = 'case_approved'")
    assert (approved.actor, approved.reason) == ("a reviewer", "prices match")
    assert daemon.page("changes", CASE)["next"].startswith("Nothing. Its canary is judged")

    for _ in range(2):  # the canary widens, and is promoted
        crawl(project, "shop")
        daemon.follow("finished_crawls")
    assert Cases(project.state).get(CASE).state == "resolved"
    recovered = Ledger(project.state).rows(Item, "state = 'recovered'")
    assert {item.record["name"] for item in recovered} == set(WARES)
    daemon.tick("case_pages")
    assert daemon.page("changes", CASE)["state"].startswith("**Resolved")


@pytest.mark.slow
def test_a_rejection_is_recorded_but_not_from_a_stale_page(daemon, project, broken):
    config = link_config(daemon.page("changes", CASE), "Reject")
    decision = config["ops"]["rejection"]["config"]
    stale = {"ops": {"rejection": {"config": decision | {"seen": "0" * 12}}}}
    earlier = {"ops": {"rejection": {"config": {"case": CASE, "by": "me", "commit": "0" * 12}}}}
    for refused in (stale, earlier):
        with pytest.raises(dg.Failure, match="has changed since"):
            daemon.run("reject", run_config=refused)

    decision |= {"by": "a reviewer", "why": "![x](http://127.0.0.1:1/) is the fee"}
    daemon.run("reject", run_config=config)
    daemon.follow("live_cases")
    assert Cases(project.state).get(CASE).state == "rejected"
    history = daemon.page("changes", CASE)["history"]
    assert "| rejected | a reviewer | `![x](http://127.0.0.1:1/)` is the fee |" in history
    again = daemon.run("reject", run_config=config, raise_on_error=False)
    error = again.failure_data_for_node("rejection").error
    assert "rejected already, by a reviewer" in error.message
    assert (error.stack, error.context) == ([], None) and not hasattr(sys, "tracebacklimit")

    failed, page = overview(daemon)
    assert failed == {"nothing_waits_for_a_person", "sites_healthy"}
    assert (page["waiting for a person"], page["healthy sites"]) == (1, "0 of 1")
    since = f"{Cases(project.state).get(CASE).broken_since:%Y-%m-%d %H:%M} UTC"
    assert f"`price`, broken since {since}" in page[CASE] and f"/review/cases/{CASE}" in page[CASE]
    assert since in daemon.page("changes", CASE)["since"]


@pytest.mark.slow
def test_a_case_is_fixed_rolled_back_and_dismissed_from_its_page(daemon, project, broken):
    reason, cases = """it's the "fee": see #4""", Cases(project.state)
    launch(daemon, "reject", "Reject", reason)
    assert cases.get(CASE).reason == reason
    with pytest.raises(dg.Failure, match="Refused: fails the gate"):
        launch(daemon, "candidate", "Offer a candidate", "//h1")
    assert "`//h1` was refused" in daemon.page("changes", CASE)["history"]
    launch(daemon, "candidate", "Offer a candidate", "//div[@class='buy']/span")
    launch(daemon, "approve", "Approve")
    assert cases.get(CASE).reason == "approved"
    launch(daemon, "promote", "Promote")
    assert "//div[@class='buy']/span" in daemon.page("changes", CASE)[EVIDENCE]
    config = launch(daemon, "rollback", "Roll back", "it's too early")
    with pytest.raises(dg.Failure, match="rolled back already"):
        daemon.run("rollback", run_config=config)
    assert project.family("shop/product").selectors.rollout().stable == 1

    launch(daemon, "dismiss", "Dismiss")
    failed, page = overview(daemon)
    assert failed == {"sites_healthy"} and "dismissed" in page["site shop"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cron", "days"),
    [("0 6 * * 5L", [29]), ("0 6 LW * *", [29]), ("0 6-6 */2 * 1", [11, 25]), ("0 6 L * *", [31])],
)
def test_a_cron_line_that_dagster_would_misread_runs_on_its_days(daemon, project, cron, days):
    add_site(project, "shop", NOWHERE, f"schedule: {{cron: '{cron}', timezone: Asia/Tokyo}}")
    [schedule] = daemon.load().schedules
    assert schedule.cron_schedule == "0 6 * * *"
    repository = daemon.defs.get_repository_def()

    def runs_on(day):
        tick = datetime(2027, 1, day, 6, tzinfo=ZoneInfo("Asia/Tokyo")).astimezone(UTC)
        context = dg.build_schedule_context(daemon.instance, tick, repository_def=repository)
        return schedule.evaluate_tick(context).run_requests

    assert list(filter(runs_on, range(1, 32))) == days


def test_a_strategy_is_shown_as_its_cases_candidate(daemon, project):
    add_site(project, "shop", NOWHERE)
    case = Cases(project.state).open("strategy", "shop", "product", "a consent wall")
    files = canary_files(project.family("shop/product"), case, Strategy(click=["//button"]))
    draft = Draft(title="Repair", report="It opens.", files=files, versions={"strategy": 1})
    CaseFiles(project, case.id).file(draft)
    daemon.tick("case_pages")
    assert "//button" in daemon.page("changes", case.id)["candidate"]


@pytest.mark.slow
def test_the_watchdog_starts_crawls_that_never_ran_or_died(daemon, project):
    add_site(project, "missed", NOWHERE, "schedule: '0 6 * * *'")
    add_site(project, "paused", NOWHERE, "schedule: '0 6 * * *'")
    add_site(project, "died", NOWHERE)
    add_site(project, "new", NOWHERE, "schedule: '0 6 * * *'")
    long_ago = time.time() - 3 * 86_400
    for site in ("missed", "paused"):
        os.utime(project.site_path(site), (long_ago, long_ago))
    daemon.switch_off("crawl_paused")
    Ledger(project.state).add(Run(run="r1", site="died", started=now()))

    requests = daemon.tick("watchdog")
    assert {r.partition_key for r in requests if r.job_name == "crawl_site"} == {"missed", "died"}
    assert not checks(daemon.run("refresh_overview"))["crawls_on_time"]


@pytest.mark.slow
def test_a_stale_skill_fails_its_check_and_is_named_on_the_overview(daemon):
    playbook = daemon.project.root / "skills/paging/playbook.yaml"
    playbook.write_text(re.sub(r"on: 2\d+", "on: 2001", playbook.read_text()))
    assert not checks(daemon.run("refresh_overview"))["skills_fresh"]
    assert "webmend skills verify" in daemon.page("overview")["1. stale skill"]
