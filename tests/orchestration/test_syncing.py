"""The sync job runs only when it has work, and old runs do not pile up."""

from datetime import timedelta
from pathlib import Path

import dagster as dg
import pytest

from tests.support.fleet import free_port
from tests.support.gitea import running_gitea
from tests.support.projects import write
from tests.support.teams import Team
from tests.support.web import Reply
from webmend.history.cases import Cases
from webmend.history.tables import now
from webmend.orchestration import sensors
from webmend.orchestration.pruning import prune_runs
from webmend.review.changes import offer
from webmend.review.drafts import Draft

SENSOR = "forge_and_webhooks"


def syncs(daemon):
    """Run what the sensor asks for until it rests, and tell which of those runs succeeded."""
    results = []
    while daemon.tick(SENSOR):
        results.append(daemon.run("sync", raise_on_error=False).success)
        assert len(results) < 4, "it never rests"
    return results


def test_a_webhook_gets_a_run_for_news_and_another_after_a_failure(
    daemon, project, serve, monkeypatch
):
    hook = serve({"*": Reply("down", 500)})
    write(project.root, {"repair/policy.yaml": f"webhooks: [{{url: '{hook.url}'}}]"})
    assert syncs(daemon) == []
    Cases(project.state).open("selectors", "shop", "product", "price fails")
    assert syncs(daemon) == [False]
    hook.pages["*"] = "ok"
    monkeypatch.setattr(sensors, "RETRY", timedelta(0))
    assert syncs(daemon) == [True]
    assert len(hook.requests) == 2


@pytest.mark.slow
def test_a_review_on_the_forge_costs_no_runs_and_an_outage_shows(daemon, project, monkeypatch):
    with running_gitea() as gitea:
        monkeypatch.setenv("GITEA_TOKEN", gitea.token)
        team, cases = Team(gitea, project).set_up(), Cases(project.state)
        case = cases.open("selectors", "shop", "product", "a change")
        offer(project, case, Draft(title="A change", report="", files={"notes.md": b"Notes"}))
        assert all(syncs(daemon)) and len(team.open_pulls()) == 1
        assert syncs(daemon) == []

        team.git("remote", "set-url", "origin", f"http://127.0.0.1:{free_port()}/gone.git")
        assert syncs(daemon) == [False]
        [refreshed] = daemon.follow("watchdog")
        failed = {c.check_name for c in refreshed.get_asset_check_evaluations() if not c.passed}
        assert "forge_reachable" in failed and "1. forge down" in daemon.page("overview")

        team.git("remote", "set-url", "origin", team.url)
        assert all(syncs(daemon)) and daemon.follow("watchdog")
        assert "1. forge down" not in daemon.page("overview")
        team.call("PATCH", "/pulls/1", state="closed")
        assert all(syncs(daemon)) and cases.get(case.id).state == "rejected"


@pytest.mark.slow
def test_old_runs_leave_the_disk_except_those_that_pages_show(daemon, project):
    instance = daemon.instance
    old, shown = (daemon.run("refresh_overview").run_id for _ in range(2))
    sites = [daemon.run("inspect_site", s, raise_on_error=False).run_id for s in ("a", "b")]
    job = daemon.defs.resolve_job_def("refresh_overview")
    assert daemon.tick("old_runs") == [] and instance.get_runs_count() == 4
    assert list(Path(instance.root_directory).rglob(f"{old}*"))

    write(project.root, {"repair/policy.yaml": "retention: {dagster_days: 0.000001}"})
    daemon.tick("old_runs")
    assert set(instance.get_run_ids()) == {shown, *sites}
    assert not list(Path(instance.root_directory).rglob(f"{old}*"))
    assert daemon.page("overview")["waiting for a person"] == 0

    running = instance.create_run_for_job(job, status=dg.DagsterRunStatus.STARTED)
    daemon.run("refresh_overview")
    assert list(prune_runs(instance, now())) == [shown]
    assert instance.has_run(running.run_id)
