"""Several sites break at once, and the real daemon takes each to review with nobody's help."""

import signal
import subprocess
import sys

import dagster as dg
import pytest

from tests.support.fleet import NEW, WARES, add_site, eventually, free_port, shop_pages
from webmend.crawl.run import crawl
from webmend.history.cases import Cases
from webmend.operate.fleet import fleet
from webmend.review.summary import summarize_case

pytestmark = pytest.mark.slow

SITES = [f"shop{number}" for number in range(5)]


def waiting_on_the_overview(instance):
    event = instance.get_latest_materialization_event(dg.AssetKey("overview"))
    return event and event.asset_materialization.metadata["waiting for a person"].value


def test_five_sites_that_break_at_once_each_get_a_change(project, serve, monkeypatch):
    monkeypatch.setenv("WEBMEND_CHROMIUM", "none")  # pictures have tests of their own
    sites = {name: serve(shop_pages()) for name in SITES}
    for name, site in sites.items():
        add_site(project, name, site.url)
        crawl(project, name)
        site.pages |= shop_pages(NEW)
    # The crawls are due every minute, until each site has had one.
    unscheduled = {name: project.site_path(name).read_text() for name in SITES}
    for name, text in unscheduled.items():
        project.site_path(name).write_text(f"{text}\nschedule: '* * * * *'\n")

    command = [sys.executable, "-m", "webmend", "ui", "--port", str(free_port())]
    with subprocess.Popen(command, cwd=project.root, stdout=subprocess.PIPE, text=True) as ui:
        try:
            assert ui.stdout.readline().startswith("http://127.0.0.1:")
            with dg.DagsterInstance.from_config(str(project.state / "dagster")) as instance:
                crawls = dg.RunsFilter(job_name="crawl_site")
                eventually(lambda: instance.get_runs_count(crawls) >= len(SITES))
                for name, text in unscheduled.items():
                    project.site_path(name).write_text(text)
                eventually(lambda: waiting_on_the_overview(instance) == len(SITES))
                failed = instance.get_runs(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE]))
        finally:
            ui.send_signal(signal.SIGINT)

    assert [run.job_name for run in failed] == []
    cases = Cases(project.state).all()
    assert sorted((case.site, case.state) for case in cases) == [(s, "in_review") for s in SITES]
    for case in cases:
        diff = summarize_case(project, case.id).diff
        assert [site for site in SITES if f"selectors/{site}/" in diff] == [case.site]
    for row in fleet(project):
        assert (row.health, row.broken_fields) == ("unhealthy", ["price"])
        assert (row.held_back, row.since) == (len(WARES), row.crawls[1].started)
