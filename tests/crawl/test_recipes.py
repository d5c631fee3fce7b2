"""The manual's recipes run as they are written, and a site that breaks under one is repaired."""

import csv
import json
from datetime import date, timedelta
from urllib.parse import parse_qs

import duckdb
import pytest

from tests.support.gazette import Gazette, titles
from tests.support.lists import Books, Jobs, Permits
from tests.support.nested import NAMES, blog, clothes, comments, variants
from tests.support.projects import webmend
from tests.support.recipes import Recipe, mend
from tests.support.sources import notices, rss
from tests.support.web import Reply
from webmend.operate.loop import repair, take_candidate
from webmend.review.changes import approve
from webmend.review.rollouts import promote

STREETS = ["Altmarkt", "Ringstraße", "Lindenallee", "Am Hafen", "Mühlweg", "Parkring", "Torgasse"]
NEAR = {"01067": range(4), "01445": range(4), "04109": range(3, 6), "10115": [6], "27498": []}


@pytest.fixture
def recipe(serve, tmp_path):
    def build(title, pages):
        site = serve(pages)
        return Recipe.titled(title, tmp_path / "project", site), site

    return build


def locator(street="street"):
    def answer(request):
        form = parse_qs(request.body.decode())
        assert (request.command, form["radius"]) == ("POST", ["25"])
        stores = [
            {
                "id": f"S-{100 + n}",
                "name": f"Backhaus {'ABCDEFG'[n]}",
                street: f"{STREETS[n]} {n + 2}",
            }
            for n in NEAR[form["postcode"][0]]
        ]
        return Reply(json.dumps({"stores": stores}), headers={"Content-Type": "application/json"})

    return {"/api/stores": answer}


@pytest.mark.slow
def test_a_store_locator(recipe):
    stores, site = recipe("A store locator over postcodes", locator())

    def streets():
        return sorted((r["id"], r["street"]) for r in stores.records("stores.jsonl"))

    expected = [(f"S-{100 + n}", f"{name} {n + 2}") for n, name in enumerate(STREETS)]
    stores.run()
    assert streets() == expected

    site.pages = locator(street="addressLine")
    stores.run(expect=1)
    assert mend(stores.project) == ["street"]
    (stores.project.root / "stores.jsonl").unlink()
    stores.run()
    assert streets() == expected


@pytest.mark.slow
def test_a_gazette(recipe):
    gazette, site = recipe("A gazette by date range", {"*": Gazette()})
    last_week = titles(date.today() - timedelta(7), date.today())
    gazette.run()
    assert {r["title"] for r in gazette.records("last-week.jsonl")} == last_week
    with (gazette.project.root / "editions.csv").open() as file:
        exported = {row["title"] for row in csv.DictReader(file)}
    assert exported == last_week | titles("2026-01-01", "2026-01-09")

    site.pages = {"*": Gazette(link="title-link")}
    march = [
        "crawl",
        "gazette",
        "-a",
        "since=2025-03-01",
        "-a",
        "until=2025-03-07",
        "-o",
        "m.jsonl",
    ]
    assert "finds no link" in webmend(gazette.project, *march, expect=1).stdout
    assert mend(gazette.project) == ["follow:editions"]
    webmend(gazette.project, *march)
    assert {r["title"] for r in gazette.records("m.jsonl")} == titles("2025-03-01", "2025-03-07")


def values(recipe, name):
    return sorted(tuple(v for k, v in r.items() if k != "_meta") for r in recipe.records(name))


@pytest.mark.slow
@pytest.mark.parametrize(
    "changed", [Books("paging", "after"), Books("paging", salt="another crawl")], ids=repr
)
def test_a_graphql_cursor(recipe, changed):
    books, site = recipe("A GraphQL cursor", {"/graphql": Books()})
    books.run()
    assert values(books, "books.jsonl") == sorted(Books.expected)

    site.pages = {"/graphql": changed}
    books.run(expect=1)
    assert mend(books.project) == ["follow:next"]
    books.run()
    assert values(books, "books.jsonl") == sorted(Books.expected)


@pytest.mark.slow
@pytest.mark.parametrize("is_numbered", [True, False])
def test_asp_net_paging(recipe, is_numbered):
    permits, site = recipe("ASP.NET paging", {"/Permits.aspx": Permits("Next", is_numbered)})
    permits.run()
    assert values(permits, "permits.jsonl") == sorted(Permits.expected)

    site.pages = {"/Permits.aspx": Permits("Next page", is_numbered)}
    permits.run(expect=1)
    assert mend(permits.project) == ["follow:next"]
    permits.run()
    assert values(permits, "permits.jsonl") == sorted(Permits.expected)


@pytest.mark.slow
def test_listing_plus_detail(recipe):
    jobs, site = recipe("Listing plus detail", {"*": Jobs()})
    expected = sorted(tuple(job.values()) for job in Jobs().expected)
    jobs.run()
    assert values(jobs, "jobs.jsonl") == expected

    site.pages = {"*": Jobs(pay='<b class="rate">£{pay}</b>')}
    jobs.run(expect=1)
    assert mend(jobs.project) == ["pay"]
    jobs.run()
    assert values(jobs, "jobs.jsonl") == expected


@pytest.mark.slow
def test_a_feed(recipe):
    def feed(write, numbers):
        return {"/feed.xml": Reply(write(notices(numbers)), headers={"Content-Type": "text/xml"})}

    def expected(numbers):
        return sorted(tuple(one.values()) for one in notices(numbers))

    harbour, site = recipe("A feed", feed(rss(), range(10)))
    harbour.run()
    assert values(harbour, "notices.jsonl") == expected(range(10))

    site.pages = feed(rss(published="dc:date"), range(4, 14))
    harbour.run(expect=1)
    assert mend(harbour.project) == ["published"]
    harbour.run()
    assert values(harbour, "notices.jsonl") == expected(range(4, 14))


@pytest.mark.slow
def test_a_strategy_is_tried_on_a_post_by_posting_it_again(recipe, tmp_path):
    stores, site = recipe("A store locator over postcodes", locator())
    stores.run()
    answer = site.pages["/api/stores"]
    site.pages["/api/stores"] = lambda request: (
        answer(request) if request.headers["X-Api-Version"] == "2" else Reply("Upgrade", 426)
    )
    stores.run(expect=1)
    site.requests.clear()
    [case] = repair(stores.project).cases
    assert (case.kind, case.state) == ("strategy", "needs_person")

    (candidate := tmp_path / "strategy.yaml").write_text("headers: {X-Api-Version: '2'}")
    [case] = take_candidate(stores.project, case.id, candidate).cases
    assert {r.command for r in site.requests if r.path == "/api/stores"} == {"POST"}
    approve(stores.project, case.id)
    promote(stores.project.family("stores/store"))
    stores.run()
    assert len(stores.records("stores.jsonl")) == len(STREETS)


@pytest.mark.slow
def test_a_products_variants(recipe):
    shop, site = recipe("A product's variants", clothes())
    expected = {name: variants(n) for n, name in enumerate(NAMES)}
    shop.run()
    records = shop.records("clothes.jsonl")
    assert {r["name"]: r["variants"] for r in records} == expected
    assert all(r["url"] == r["_meta"]["url"] for r in records)
    sql = (
        "SELECT variants[2].size, variants[2].price * 2, variants[1].in_stock FROM read_parquet(?)"
    )
    path = str(shop.project.root / "clothes.parquet")
    assert duckdb.execute(f"{sql} WHERE name = ?", [path, NAMES[0]]).fetchall() == [
        ("M", 43, False)
    ]

    # The price is optional, so only the comparison with the last crawl can notice this.
    site.pages = clothes(price="amount")
    webmend(shop.project, *shop.commands[0], expect=1)
    assert mend(shop.project) == ["variants"]
    shop.run()
    assert {r["name"]: r["variants"] for r in shop.records("clothes.jsonl")} == expected


def test_comments_and_their_replies(recipe):
    posts, _ = recipe("Comments and their replies", blog())
    expected = [(["beans", f"week {n}"], comments(n)) for n in (1, 2)]

    def read():
        records = sorted(posts.records("posts.jsonl"), key=lambda record: record["title"])
        return [(record["tags"], record["comments"]) for record in records]

    posts.run()
    assert read() == expected


@pytest.mark.slow
def test_a_crawl_writes_csv_and_parquet(recipe):
    pages = clothes()
    pages["/p/0"] = pages["/p/0"].replace(NAMES[0], "=1+1")
    shop, _ = recipe("A product's variants", pages)
    for name in ("out.csv", "out.parquet"):
        webmend(shop.project, "crawl", "clothes", "-o", name)
    with (shop.project.root / "out.csv").open() as file:
        rows = {row["name"]: row for row in csv.DictReader(file)}
    assert json.loads(rows["'=1+1"]["variants"]) == variants(0)
    assert rows["'=1+1"]["_family"] == "product"
    sql = "SELECT variants[2].price * 2, len(variants) FROM read_parquet(?) WHERE name = '=1+1'"
    assert duckdb.execute(sql, [str(shop.project.root / "out.parquet")]).fetchall() == [(43, 3)]


@pytest.mark.slow
def test_variants_in_another_currency_are_held_back(recipe):
    shop, site = recipe("A product's variants", clothes())
    webmend(shop.project, *shop.commands[0])
    site.pages = {path: body.replace("£", "€") for path, body in clothes().items()}
    result = webmend(shop.project, "crawl", "clothes", "-o", "-", expect=1)
    assert "price: it is written in EUR, and used to be in GBP" in result.stderr
    assert result.stdout == ""
