"""`webmend discover` as a user runs it."""

import json
import shlex

import pytest

from tests.support import shops
from tests.support.projects import webmend
from tests.support.searches import KEY, reply, serpapi
from tests.support.web import Reply
from webmend.discover.run import scout_best

COMMAND = ("discover", "oak chairs", "--schema", "schema.yaml", "--delay", "0")
ALLOW = ("--allow", "127.0.0.1")


@pytest.mark.slow
def test_exit_codes_and_the_key_stays_secret(project, results, serve):
    assert "search: {kind: searxng" in webmend(project, *COMMAND, expect=2).stderr
    env = {"SERPAPI_API_KEY": KEY}
    shop = serve({"*": shops.page(shops.PROSE * 3, shops.linked_data(shops.PRODUCTS[0]))})
    results(f"{shop.url}/{KEY}", shop.url, kind="serpapi", pages=serpapi)
    refused = webmend(project, *COMMAND, env=env, expect=1)
    assert "is a loopback address" in refused.stdout
    assert shop.requests == []
    found = webmend(project, *COMMAND, *ALLOW, env=env)
    assert "4 of 4 fields" in found.stdout
    results(kind="serpapi", pages=lambda _: serpapi(reply({"error": f"{KEY} is spent"}, 429)))
    failed = webmend(project, *COMMAND, env=env, expect=1)
    assert "gave 429 REDACTED is spent" in failed.stderr
    assert not any(KEY in run.stdout + run.stderr for run in (refused, found, failed))
    files = [path for path in project.root.rglob("*") if path.is_file()]
    assert not any(KEY.encode() in path.read_bytes() for path in files)


def test_a_site_that_needs_an_example_is_not_scouted(project, discovered, serve):
    rows = "".join(
        f"<tr><td>{p['name']}</td><td>£{p['price']}</td></tr>" for p in shops.PRODUCTS[:4]
    )
    table = f"{shops.PROSE}<table><tr><th>Name</th><th>Price</th></tr>{rows}</table>"
    (project.root / "schema.yaml").write_text(
        "{key: name, fields: {name: {type: text}, price: {type: price}}}"
    )
    discovery = discovered(serve({"/": shops.page(table, menu=[])}).url, scout=1)
    assert discovery.summary()["sites"][0]["missing"] == []
    assert scout_best(project, discovery, print) == []


@pytest.mark.slow
def test_the_scout_is_guarded_and_a_second_run_joins_its_site_again(project, discovered, serve):
    private = serve()
    shop = serve(shops.json_ld_shop() | {"/about": Reply("", 302, {"Location": private.url})})
    options = {"scout": 1, "allowed": [shop.url.removeprefix("http://")]}
    site, dataset = scout_best(project, discovered(shop.url, **options), print)
    assert (site.state, dataset.sources) == ("in_review", [f"{site.site}/product"])
    assert "/about" in shop.paths
    assert private.requests == []
    [again] = scout_best(project, discovered(shop.url, **options), print)
    assert (again.id, again.sources) == (dataset.id, dataset.sources)


def test_a_site_that_the_scout_gives_up_is_in_no_dataset(project, discovered, serve):
    discovery = discovered(serve(shops.json_ld_shop()).url, scout=1, scout_pages=1)
    assert [case.state for case in scout_best(project, discovery, print)] == ["needs_person"]


@pytest.mark.slow
def test_from_a_search_to_an_export(project, results, serve):
    first, second, third = (serve(shops.json_ld_shop()) for _ in range(3))
    results(f"{first.url}/p/oak-chair", second.url, third.url)
    found = json.loads(webmend(project, *COMMAND, *ALLOW, "--scout", 2, "--json").stdout)
    *sites, dataset = found["cases"]
    assert [case["label"] for case in found["cases"]] == ["new site", "new site", "dataset"]
    for case in (*reversed(sites), dataset):
        webmend(project, "review", "approve", case["id"])
    for case in sites:
        webmend(project, "crawl", case["site"], "-o", "out.jsonl")
    records = list(map(json.loads, webmend(project, "export", "oak-chairs").stdout.splitlines()))
    assert sorted(r["sku"] for r in records) == sorted(p["sku"] for p in shops.PRODUCTS)
    assert {r["_meta"]["site"] for r in records} == {found["sites"][0]["site"]}
    printed = webmend(project, *shlex.split(found["sites"][2]["command"])[1:]).stdout
    assert "(new site): in_review" in printed
