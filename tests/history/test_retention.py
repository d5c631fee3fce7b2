import pytest

from webmend.history.ledger import Ledger
from webmend.history.retention import merge_if_crowded, tidy
from webmend.history.tables import TABLES, Attempt, Event
from webmend.operate.backfill import backfill
from webmend.review.rollouts import promote

FORGETFUL = "retention: {history_days: 1e-9, page_days: 1e-9}\n"


@pytest.mark.slow
def test_compaction_keeps_every_row(staged):
    shop = staged("in_review")
    ledger = Ledger(shop.project.state)
    before = [sorted(map(repr, ledger.rows(table))) for table in TABLES]
    assert tidy(shop.project).segments_merged > 0
    assert [sorted(map(repr, ledger.rows(table))) for table in TABLES] == before
    assert max(len(ledger.segments.of(table)) for table in TABLES) == 1


@pytest.mark.slow
def test_retention_keeps_what_a_backfill_needs_and_then_lets_it_go(staged):
    shop = staged("approved")
    shop.commit("repair/policy.yaml", FORGETFUL)
    promote(shop.family)
    latest = shop.crawl()
    tidy(shop.project)
    assert len(backfill(shop.project, "shop")) >= 31
    assert tidy(shop.project).pages_dropped > 0
    assert {attempt.run for attempt in Ledger(shop.project.state).rows(Attempt)} == {latest.run}


def test_a_crawl_merges_only_a_crowded_table_and_keeps_its_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("webmend.history.retention.CROWDED", 3)
    ledger, counts = Ledger(tmp_path), []
    for number in range(5):
        ledger.add(Event(kind="counted", reason=str(number)))
        merge_if_crowded(ledger)
        counts.append(len(ledger.segments.of(Event)))
    assert counts == [1, 2, 1, 2, 1]
    assert [event.reason for event in ledger.rows(Event)] == list("01234")
