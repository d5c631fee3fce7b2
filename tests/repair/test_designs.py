"""A site moves to several designs at once, and one repair adds a layout for each."""

import json
from dataclasses import replace

import pytest

from tests.support import stools
from tests.support.parcels import TABLE, Depot, html, paged, parcel, table
from tests.support.projects import read_jsonl, webmend, write
from tests.support.stools import (
    AMOUNT,
    NOW,
    Scripted,
    evidence,
    extractor,
    layout,
    page,
    records,
    truth,
)
from webmend.operate.scaffold import commit_files, init
from webmend.repair.mend import judge, mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.review.selector_report import selector_changes

BOX = {
    "block": "buy-box",
    "offer": '<div><s class="before">£{was}</s> <b class="amount">£{price}</b></div>',
}
# Here the first design's selector finds a fee.
PANEL = {
    "block": "panel",
    "offer": '<h2><em class="pay">£{price}</em></h2><p>Delivery: <b class="amount">£4.95</b></p>',
}
SHEET = {"block": "sheet", "offer": '<dl><dt>Price</dt><dd class="sum">£{price}</dd></dl>'}
NO_PRICE = {"block": "panel", "offer": '<p>Delivery: <b class="amount">£4.95</b></p>'}


def mixed(*designs, count=9):
    return [page(n, NOW, **designs[n % len(designs)]) for n in range(count)]


class FirstPageProposer:
    """Unlike the built-in proposer, it never joins two selectors into one."""

    name = "first page"

    def propose(self, task):
        return BuiltinProposer().propose(replace(task, changed=task.changed[:1]))


def mended(pages, *targets):
    return mend(evidence(pages, targets or ["price"]), [FirstPageProposer()])


@pytest.mark.parametrize("designs", [(BOX, PANEL), (BOX, PANEL, SHEET)])
def test_each_design_gets_a_layout(designs):
    result = mended(mixed(*designs))
    assert result.complete
    assert len(result.candidate.layouts) == len(designs) + 1
    for design in (*designs, {}):
        assert records(result.candidate, mixed(design)) == [*map(truth, range(9))]


def test_designs_may_break_different_fields():
    pages = mixed(BOX, PANEL | {"sku": "article"})
    result = mended(pages, "price", "sku")
    assert [{*design.fixes} for design in result.designs] == [{"price"}, {"price", "sku"}]
    assert records(result.candidate, pages) == [*map(truth, range(9))]


def test_one_layout_will_do_if_its_selectors_fit_every_design():
    result = mend(evidence(mixed(BOX, BOX | {"block": "panel"})), [Scripted([{"price": AMOUNT}])])
    assert result.complete
    assert len(result.candidate.layouts) == 2


def test_an_optional_field_is_not_given_up_in_one_design():
    schema = stools.SCHEMA.replace("{unless: {availability: out_of_stock}}", "false")
    earlier = {page(n).url: [truth(n)] for n in range(9)}
    pages = mixed(BOX, SHEET)
    facts = evidence(pages, current=extractor(schema=schema), earlier=earlier)
    result = mend(facts, [Scripted([{"price": s} for s in (AMOUNT, AMOUNT, "//dd")])])
    assert records(result.candidate, pages) == [*map(truth, range(9))]


def test_one_page_is_no_design():
    result = mended([*mixed(BOX, count=5), page(5, NOW, **PANEL)])
    assert not result.complete


def test_a_disagreement_goes_to_a_person_and_is_not_asked_again():
    both = '<p><b class="amount">£{price}</b></p><p><i>£{was}</i></p>'
    pages = mixed({"block": "buy-box", "offer": both}, {"block": "panel", "offer": both})
    first = Scripted([{"name": "//h1"}] * 3)
    second = Scripted([{"name": "//span[@class='sku']"}], second_opinion=True)
    current = extractor(layout(name="//title", price=AMOUNT))
    result = mend(evidence(pages[4:], ["name"], current, []), [first, second])
    assert "ambiguous" in result.unrepaired["name"]
    assert len(first.tasks) == 1


def test_the_review_of_a_written_version_shows_each_layout():
    layouts = layout("//div[@class='buy-box']", price=AMOUNT), layout("//em", price="//em")
    facts = evidence([p for p in mixed(BOX, PANEL) if "Sold out" not in p.text])
    report = selector_changes(facts, judge(facts, extractor(*layouts, layout()).selectors))
    first, second = report.split("design 2 of 2")
    assert f"+ {AMOUNT}" in first
    assert "+ //em" in second


def product(n, design):
    """There are more products than names, so each name comes in several sizes."""
    text = stools.markup(n % 9, **design).replace("ST-4", f"ST-{n // 9}4")
    return text.replace(" stool</h1>", f" stool {n // 9}</h1>")


def shop(design_of, count):
    links = "".join(f"<li><a href='/p/{n}'>Stool {n}</a></li>" for n in range(count))
    index = f"<html><head><title>Stools</title></head><body><h1>Stools</h1><ul>{links}</ul>"
    return {"/": index} | {f"/p/{n}": product(n, design_of(n)) for n in range(count)}


def broken_shop(serve, root, design_of, count):
    site = serve(shop(lambda n: {}, count))
    files = {
        "spiders/shop.yaml": f"""
            start_urls: [{site.url}/]
            locale: en-GB
            politeness: {{delay: 0, concurrency: 1, backoff: 0}}
            engines: [http]
            families: {{stool: {{match: ^/p/}}, index: {{match: ^/}}}}""",
        "selectors/shop/stool/schema.yaml": stools.SCHEMA,
        "selectors/shop/stool/v1.yaml": json.dumps({"layouts": [{"fields": stools.FIELDS}]}),
        "selectors/shop/index/v1.yaml": "layouts: [{follow: {stools: //li/a/@href}}]",
    }
    project = init(root)
    commit_files(write(root, files), "Add the shop", *files)
    webmend(project, "crawl", "shop", "-o", "out.jsonl")
    site.pages = shop(design_of, count)
    webmend(project, "crawl", "shop", "-o", "out.jsonl", expect=1)
    return project, site


def prices(project):
    return {r["sku"]: r["price"] for r in read_jsonl(project.root / "out.jsonl")}


def true_prices(count):
    return {f"ST-{n // 9}{410 + n % 9}": truth(n % 9)["price"] for n in range(count)}


@pytest.mark.slow
def test_the_commands_repair_several_designs_at_once(serve, tmp_path):
    """Each design has more pages in a row than a repair looks at."""
    designs = (BOX, PANEL, SHEET)
    project, site = broken_shop(serve, tmp_path / "shop", lambda n: designs[n // 12], 36)
    [case] = json.loads(webmend(project, "repair", "--json").stdout)["cases"]
    shown = " ".join(webmend(project, "review", "show", case["id"]).stdout.split())
    moved = shown.partition("Checks")[0]
    assert all(
        part in moved for part in ("design 1 of", "design 2 of", "'amount'", "'pay'", "'sum'")
    )
    webmend(project, "review", "approve", case["id"])
    webmend(project, "rollout", "promote", "shop/stool")
    webmend(project, "replay")
    site.pages = shop(lambda n: designs[n % 3], 45)
    webmend(project, "crawl", "shop", "-o", "out.jsonl")
    assert prices(project) == true_prices(45)


@pytest.mark.slow
def test_the_commands_abstain_if_one_design_shows_only_a_fee(serve, tmp_path):
    project, _ = broken_shop(serve, tmp_path / "shop", lambda n: (BOX, NO_PRICE)[n % 2], 18)
    [case] = json.loads(webmend(project, "repair", "--json", expect=1).stdout)["cases"]
    assert case["state"] == "needs_person"
    assert "pages built like" in case["reason"]
    webmend(project, "crawl", "shop", "-o", "out.jsonl", expect=1)
    assert prices(project).items() <= true_prices(18).items()


def cards(numbers, more):
    def card(n):
        return "".join(f"<span class='{name}'>{value}</span> " for name, value in parcel(n).items())

    items = "".join(f"<li class='card'>{card(n)}</li>" for n in numbers)
    return html(f"<h1>Parcels</h1><ul>{items}</ul>{more}")


def reversed_table(numbers, more):
    return table(numbers, lambda n: dict(reversed(parcel(n).items())), lambda n: "line", more)


@pytest.mark.slow
def test_a_listing_becomes_cards_on_some_pages_and_another_table_on_others(serve, tmp_path):
    depot = Depot.of(tmp_path / "project", serve(paged(36)), TABLE)
    assert not depot.crawl()
    before, pages = depot.written(), {}
    for n, path in enumerate(paged(36)):
        more = f"<a class='next' href='/?page={n + 2}'>Next</a>" if n < 5 else ""
        pages[path] = (cards, reversed_table)[n % 2](range(6 * n, 6 * n + 6), more)
    assert depot.crawl(pages)
    webmend(depot.project, "repair")
    webmend(depot.project, "review", "approve", "depot-parcel-1")
    webmend(depot.project, "rollout", "promote", "depot/parcel")
    assert not depot.crawl()
    assert depot.written() == before
