from dataclasses import replace

import pytest

from tests.support.projects import write
from webmend.errors import UsageError
from webmend.history.retention import tidy
from webmend.history.tables import Event, Health, Item, now

A, B, C = ({"sku": sku, "price": "1"} for sku in "abc")
DEARER = A | {"price": "2"}


def test_a_record_says_where_it_came_from(past):
    run = past.crawl({"/a": A})
    [record] = past.records()
    assert record["_meta"].pop("fetched_at").endswith("+00:00")
    origin = {"url": "/a", "site": "shop", "family": "product", "version": 1, "run": run}
    meta = origin | {"attempt": f"{run}/a", "stale": False, "suspect": False}
    assert record == {"sku": "a", "name": None, "price": "1", "currency": None, "_meta": meta}


def test_keys_are_compared_after_normalising_and_the_fullest_duplicate_wins(past):
    spellings = ["ab é1", " AB  É1", "ａｂ\u00a0e\u03011", "ab\u200b é1"]
    pages = {f"/{n}": {"sku": sku} for n, sku in enumerate(spellings)}
    past.crawl(pages | {"/2": pages["/2"] | {"price": "3"}, "/other": {"sku": "ab e1"}})
    assert [record["_meta"]["url"] for record in past.records()] == ["/2", "/other"]


def test_records_without_a_key_are_known_by_their_place(past):
    write(past.project.root, {"selectors/shop/listing/schema.yaml": "fields: {sku: {type: text}}"})
    for _ in range(2):
        past.crawl({"/rows": [A, A], "/more": [A]}, of="shop/listing")
        past.crawl({"/rows": [{"sku": None}, {"sku": None}]}, of="mirror/product")
    assert (len(past.records("shop")), len(past.records("mirror"))) == (3, 2)


def test_a_healthy_complete_crawl_shows_what_is_new_changed_and_gone(past):
    first = past.crawl({"/a": A, "/b": B, "/d": {"sku": "d", "price": "9.5"}})
    second = past.crawl({"/moved": DEARER, "/c": C, "/d": {"sku": "d", "price": "9.50"}})
    assert past.changes(first) == {"a": "changed", "b": "gone", "c": "new"}
    [changed] = (r["_meta"] for r in past.records(since=first) if r["sku"] == "a")
    assert changed["changes"] == {"price": {"old": "1", "new": "2"}}
    assert past.prices() == {"a": "2", "c": "1", "d": "9.50"}
    assert past.changes(second) == {}


@pytest.mark.parametrize(
    ("pages", "facts"),
    [
        ({}, {"state": "limit"}),
        ({"/b": "not_found"}, {"state": "interrupted"}),
        ({}, {"alarm": "follow:products"}),
        ({"/b": "timeout"}, {}),
        ({"/b": {"sku": None, "bad": True}}, {}),
        ({"/elsewhere": B | {"bad": True}}, {}),
        ({"/list": "server_error"}, {}),
        ({"/b": "not_found"}, {"mode": "refresh"}),
    ],
)
def test_a_record_that_may_have_been_missed_is_stale_and_not_gone(past, pages, facts):
    first = past.crawl({"/list": [], "/a": A, "/b": B})
    past.crawl({"/a": DEARER} | pages, **facts)
    assert past.prices() == {"a": "2", "b": "1 stale"}
    assert past.changes(first) == {"a": "changed"}


def test_a_failing_page_excuses_only_what_it_could_have_hidden(past):
    past.crawl({"/list": [], "/a": A, "/b": B, "/c": C})
    past.crawl({"/list": "timeout", "/a": "not_found"})
    assert past.prices() == {"b": "1 stale", "c": "1 stale"}
    past.crawl({"/list": [], "/b": "timeout"})
    assert past.prices() == {"b": "1 stale"}


def test_a_refresh_or_a_crawl_under_way_says_nothing_of_other_records(past):
    past.crawl({"/a": A, "/b": B})
    past.crawl({"/a": DEARER}, mode="refresh")
    past.crawl({"/c": C}, state="running")
    assert past.prices() == {"a": "2", "b": "1"}


@pytest.mark.slow
def test_values_under_an_alarm_wait_for_a_person_to_clear_it(past):
    first = past.crawl({"/a": A, "/b": B})
    second = past.crawl({"/a": DEARER, "/c": C}, alarm="price")
    assert past.prices() == {"a": "1 stale", "b": "1 stale"}
    assert past.prices(suspect=True)["c"] == "1 suspect"
    assert past.changes(first) == {}

    past.ledger.add(Health(run=second, site="shop", healthy=True, baseline=True, alarms=[]))
    assert past.changes(second) == {"a": "changed", "b": "gone", "c": "new"}


def test_a_family_that_was_never_healthy_gives_what_it_has_only_when_asked(past):
    past.crawl({"/a": A}, alarm="price")
    assert (past.prices(), past.prices(suspect=True)) == ({}, {"a": "1 suspect"})


def test_a_backfill_is_a_change_since_its_run_and_replaces_nothing_newer(past):
    past.crawl({"/a": A, "/b": B})
    broken = past.crawl({"/a": A | {"bad": True}, "/b": B | {"bad": True}}, alarm="price")
    later = past.crawl({"/b": B | {"price": "3"}}, mode="refresh", version=2)
    for item in past.ledger.rows(Item, "run = ?", broken):
        record = item.record | {"price": "2"}
        past.ledger.add(replace(item, state="recovered", version=2, record=record, recovered=now()))
    assert past.prices() == {"a": "2", "b": "3"}
    assert past.changes(later) == {"a": "changed"}


def test_a_rollback_takes_back_what_its_version_read(past):
    past.crawl({"/a": A})
    canary = past.crawl({"/a": DEARER, "/b": B}, version=2)
    folder = "selectors/shop/product"
    rollout = {f"{folder}/v1.yaml": "", f"{folder}/rollout.yaml": "{stable: 1, rolled_back: [2]}"}
    write(past.project.root, rollout)
    detail = {"selectors": {"rolled_back": [2]}}
    past.ledger.add(
        Event(kind="rolled_back", reason="", site="shop", family="product", detail=detail)
    )
    assert past.prices() == {"a": "1 stale"}
    assert past.changes(canary) == {"a": "changed"}


@pytest.mark.slow
def test_retention_keeps_current_records_and_revives_none(past):
    first = past.crawl({"/list": [], "/a": A, "/b": B, "/c": C}, days_ago=300)
    past.crawl({"/list": [], "/a": DEARER, "/b": "timeout"}, days_ago=200)
    past.crawl({"/list": "timeout", "/a": DEARER})
    tidy(past.project)
    assert past.prices() == {"a": "2", "b": "1 stale"}
    assert [item.url for item in past.ledger.rows(Item, "run = ?", first)] == ["/b"]
    with pytest.raises(UsageError, match="expired"):
        past.changes(first)


def test_nothing_expires_while_a_schema_is_broken(past):
    past.crawl({"/a": A}, days_ago=300)
    past.crawl({"/a": "timeout"})
    write(past.project.root, {"selectors/shop/product/schema.yaml": "key: ["})
    tidy(past.project)
    assert len(past.ledger.rows(Item)) == 1
