from datetime import timedelta

import pytest

from tests.support.fleet import add_site
from tests.support.stages import CASE
from webmend.history.ledger import Ledger
from webmend.history.locks import lock_site
from webmend.history.tables import Run, Visit, now
from webmend.operate.backfill import backfill
from webmend.operate.decisions import decide
from webmend.operate.fleet import fleet
from webmend.operate.loop import detect_breaks
from webmend.operate.status import status


def health(shop):
    [row], [site] = fleet(shop.project), status(shop.project).sites
    assert row.health == site.health
    return row.health


def test_the_worst_site_comes_first_and_its_break_is_dated_by_its_first_failing_crawl(staged):
    shop = staged("broken")
    shop.crawl()
    add_site(shop.project, "new", "http://127.0.0.1:1", "schedule: '0 6 * * *'")
    shop.project.site_path("bad").write_text("start_urls: [")
    [before_its_case, *_] = fleet(shop.project)
    detect_breaks(shop.project)

    row, bad, new = fleet(shop.project)
    good, first, last = row.crawls
    assert [crawl.healthy for crawl in row.crawls] == [True, False, False]
    assert row.since == before_its_case.since == shop.case.broken_since == first.started
    assert (row.health, row.broken_fields, row.cases) == ("unhealthy", ["price"], [shop.case])
    assert row.held_back == last.held_back > 0 == good.held_back
    assert last.records + last.held_back == good.records == 36
    assert "bad.yaml" in bad.note and new.health == "unknown"
    assert new.next_crawl.hour == 6 and now() < new.next_crawl <= now() + timedelta(days=1)


def test_a_rejection_or_a_dismissal_makes_no_site_healthy(staged):
    shop = staged("in_review")
    decide(shop.project, CASE, "reject", by="me")
    assert health(shop) == "unhealthy"
    decide(shop.project, CASE, "dismiss", by="me")
    assert health(shop) == "unknown"


@pytest.mark.slow
def test_a_crawl_from_before_a_rollback_shows_nothing(staged):
    shop = staged("approved")
    decide(shop.project, CASE, "promote", by="me")
    assert health(shop) == "unhealthy"
    assert fleet(shop.project)[0].held_back == len(backfill(shop.project, "shop")) > 0
    assert fleet(shop.project)[0].held_back == 0
    shop.crawl()
    [row] = fleet(shop.project)
    assert (health(shop), row.since, row.broken_fields) == ("healthy", None, [])
    decide(shop.project, CASE, "rollback", by="me")
    assert health(shop) == "unknown"
    assert "rollback" in fleet(shop.project)[0].note
    shop.crawl()
    assert health(shop) == "unhealthy"


def test_a_crawl_runs_only_while_its_process_lives(staged):
    project = staged("healthy").project
    run, page = Run(run="r", site="shop", started=now()), {"family": "product", "url": "/p/1"}
    visit = Visit(attempt="a", run="r", site="shop", content_type="text/html", version=1, **page)
    Ledger(project.state).add(run, visit)
    held = lock_site(project, "shop")
    [row] = fleet(project)
    held.release()
    assert (row.running, row.pages_so_far, row.health) == (True, 1, "healthy")
    assert not fleet(project)[0].running
