import os
import re
import time
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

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
from webmend.skills import library

CASE = "shop-product-1"
NOWHERE = "http://127.0.0.1:1"  # for sites that are never crawled


def checks(result):
    return {check.check_name: check.passed for check in result.get_asset_check_evaluations()}


def link_config(page, label):
    address = re.search(rf"\[{label}\]\(([^)]+)\)", page["next"])[1]
    return yaml.safe_load(parse_qs(urlsplit(address).query)["config"][0])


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


def test_an_empty_project_loads_with_the_whole_graph(daemon):
    dg.Definitions.validate_loadable(daemon.defs)
    graph = daemon.defs.resolve_asset_graph()
    order = [key.to_user_string() for key in graph.toposorted_asset_keys]
    loop = ["crawl", "attempt_history", "cases", "proposals", "replay", "changes", "rollouts"]
    assert [name for name in order if name in loop] == loop
    assert [daemon.tick(name) for name in ("finished_crawls", "live_cases")] == [[], []]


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
    assert "+++ b/selectors/shop/product/v2.yaml" in page["evidence: picture, values, checks, diff"]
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
    stale = {"ops": {"rejection": {"config": decision | {"commit": "0" * 12}}}}
    with pytest.raises(dg.Failure, match="has changed since"):
        daemon.run("reject", run_config=stale)

    decision |= {"by": "a reviewer", "why": "![x](http://127.0.0.1:1/) is the fee"}
    daemon.run("reject", run_config=config)
    daemon.follow("live_cases")
    assert Cases(project.state).get(CASE).state == "rejected"
    history = daemon.page("changes", CASE)["history"]
    assert "| rejected | a reviewer | `![x](http://127.0.0.1:1/)` is the fee |" in history


def test_a_strategy_is_shown_as_its_cases_candidate(daemon, project):
    add_site(project, "shop", NOWHERE)
    case = Cases(project.state).open("strategy", "shop", "product", "a consent wall")
    files = canary_files(project.family("shop/product"), case, Strategy(click=["//button"]))
    draft = Draft(title="Repair", report="It opens.", files=files, versions={"strategy": 1})
    CaseFiles(project, case.id).file(draft)
    daemon.tick("case_pages")
    assert "//button" in daemon.page("changes", case.id)["candidate"]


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


def test_a_stale_skill_fails_its_check_and_is_named_on_the_overview(daemon, monkeypatch):
    monkeypatch.setattr(library, "STALE", timedelta(days=-1))
    assert not checks(daemon.run("refresh_overview"))["skills_fresh"]
    assert "webmend skills verify" in daemon.page("overview")["1. stale skill"]
