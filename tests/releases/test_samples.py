"""What an earlier release stored must open whole. The samples are never rewritten."""

import shutil
from pathlib import Path

import httpx2
import pytest

from tests.support.browsing import review_pages
from tests.support.projects import read_jsonl, webmend
from webmend.history.cases import Cases
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt, Item, Run
from webmend.operate.backfill import backfill
from webmend.operate.status import status
from webmend.project import Project
from webmend.repair.replay import replay_project
from webmend.review.changes import approve
from webmend.review.rollouts import promote
from webmend.review.summary import summarize_case


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*.tar.xz")), ids=lambda path: path.name)
def project(request, tmp_path):
    """The demo shop after a healthy crawl and a redesign, with its repair in review."""
    shutil.unpack_archive(request.param, tmp_path)
    return Project(tmp_path / "project")


@pytest.mark.slow
def test_its_history_fixtures_and_records_are_all_there(project):
    ledger = Ledger(project.state)
    assert [(run.records, run.quarantined) for run in ledger.rows(Run)] == [(36, 0), (0, 36)]
    assert (len(ledger.rows(Attempt, "family != ''")), len(ledger.rows(Item))) == (86, 72)
    assert [(r.fixtures, r.verdict.passed) for r in replay_project(project)] == [
        (7, True),
        (8, True),
    ]
    assert [site.health for site in status(project).sites] == ["unhealthy"]
    webmend(project, "export", "shop", "-o", "records.jsonl")
    assert len(read_jsonl(project.root / "records.jsonl")) == 36


def test_its_waiting_change_goes_on_to_the_end(project):
    [case] = Cases(project.state).live()
    assert "What moved" in summarize_case(project, case.id).report
    approve(project, case.id)
    promote(project.family("shop/product"))
    assert len(backfill(project, "shop")) == 36


def test_its_case_has_a_review_page_with_the_checks(project):
    with review_pages(project) as address:
        page = httpx2.get(f"{address}/cases/shop-product-1", trust_env=False, timeout=120).text
    assert "checks passed" in page
    assert "31 of 36 have a value" in page
