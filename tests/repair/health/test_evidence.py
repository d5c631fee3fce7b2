"""An alarm needs evidence that a page changed, and each kind of evidence raises one by itself."""

import pytest

from tests.support.parcels import (
    DATA,
    DETAILS,
    FIELDS,
    TABLE,
    Depot,
    data,
    details,
    html,
    paged,
    parcel,
    reordered,
    table,
)
from tests.support.web import Reply
from webmend.operate.export import export
from webmend.operate.fixtures import add_fixtures


def changed(**values):
    return lambda n: parcel(n) | {name: value(n) for name, value in values.items()}


def exported(site):
    return {record["code"] for record in export(site.project, "depot").sheet.records}


def relabelled(n):
    return {{"fee": "postage"}.get(name, name): value for name, value in parcel(n).items()}


def all_new(**options):
    return paged(rows_of=lambda page: range(page * 100, page * 100 + 6), **options)


SPELT_OUT = changed(weight=lambda n: f"{2 + n % 9}.5 kilograms", fee=lambda n: f"GBP 1{n}.20")
SHORTER = paged(count=9)
QUIET = {
    "the same bytes, with blank cells and a last page that only leads back": paged(),
    "a quiet week": {"/": table([100, 101])},
    "a single row": {"/": table([102])},
    "no rows at all": {"/": table([])},
    "all new rows": all_new(),
    "all new rows of one day": all_new(cells=changed(sent=lambda n: "03/04/2026")),
    "a sale": paged(cells=changed(fee=lambda n: f"<del>{parcel(n)['fee']}</del> £{5 + n}.00")),
    "a reworded head": paged(cells=relabelled),
    "the same units, spelt out": paged(cells=SPELT_OUT),
    "a shorter list whose old pages show its last one": SHORTER | {"*": SHORTER["/?page=2"]},
    "a shorter list whose old pages are empty": paged(count=6) | {"*": table([])},
}


@pytest.mark.parametrize("pages", QUIET.values(), ids=QUIET)
def test_a_sound_listing_raises_no_alarm(depot, pages):
    site = depot(paged(), TABLE)
    add_fixtures(site.project, "depot", 8)
    assert site.crawl(pages) == set()
    assert site.result.suspect == 0 and exported(site) == set(site.written())


def month_first(n):
    day, month, year = parcel(n)["sent"].split("/")
    return f"{month}/{day}/{year}"


SWAPPED = reordered("weight", "length")
BREAKS = {
    "two columns swap": (paged(cells=SWAPPED), "weight length"),
    "two columns swap on a list that is all new": (all_new(cells=SWAPPED), "weight length"),
    "kg turn to g": (all_new(cells=changed(weight=lambda n: f"{2 + n % 9}500 g")), "weight"),
    "pounds turn to dollars": (paged(cells=changed(fee=lambda n: f"${14 + n}.30")), "fee"),
    "cm turn to mm": (paged(cells=changed(length=lambda n: f"{30 + n * 3 % 50}2.5")), "length"),
    "day and month swap": (paged(cells=changed(sent=month_first)), "sent"),
    "new dates have the month first": (
        all_new(cells=changed(sent=lambda n: f"06/{9 + n % 6:02}/2026")),
        "sent",
    ),
}


@pytest.mark.parametrize(("pages", "fields"), BREAKS.values(), ids=BREAKS)
def test_a_value_that_loses_its_meaning_raises_an_alarm_and_stays_out(depot, pages, fields):
    site = depot(paged(), TABLE)
    assert {target for target, _ in site.crawl(pages)} == set(fields.split())
    assert site.result.suspect == 18 and site.written() == site.before
    assert exported(site) == set(site.before)


def test_labelled_values_that_swap_on_a_tenth_of_the_pages_hold_back_only_those(depot):
    site = depot(details(range(40)), DETAILS)
    pages = details(range(41), lambda n: SWAPPED(n) if n % 10 == 9 else parcel(n))
    assert site.crawl(pages) == {("weight", "label_changed"), ("length", "label_changed")}
    assert set(site.written()) == {parcel(n)["code"] for n in range(41) if n % 10 != 9}


def test_labelled_lines_that_swap_within_one_cell_are_noticed(depot):
    def lines(cells):
        return lambda n: {
            "all": "".join(f"<b>{k}: </b>{v or '-'}<br>" for k, v in cells(n).items())
        }

    layout = TABLE | {"fields": {name: f"./td/text()[{i}]" for i, name in enumerate(FIELDS, 1)}}
    site = depot({"/": table(range(6), lines(parcel))}, layout)
    alarms = site.crawl({"/": table(range(50, 56), lines(SWAPPED))})
    assert alarms == {("weight", "label_changed"), ("length", "label_changed")}


def test_new_records_that_all_have_one_name_are_noticed(depot):
    site = depot({"/": table(range(6))}, TABLE)
    pages = {"/": table(range(50, 56), changed(code=lambda _: "PX-000"))}
    assert site.crawl(pages) == {("code", "one_value")}


def test_a_column_without_a_head_that_takes_anothers_place_is_noticed(depot):
    def cells(n, first=False):
        extra = {"trade": f"£{8 + n}.10"}
        code, *rest = parcel(n).items()
        return dict([code, *extra.items(), *rest[1:], rest[0]]) if first else parcel(n) | extra

    site = depot(paged(cells=cells, heads=False), TABLE)
    assert site.crawl(paged(cells=lambda n: cells(n, True), heads=False)) == {
        ("fee", "values_shifted")
    }


JSON_CHANGES = {
    "two fields trade values": (
        lambda r: r | {"weight": r["length"], "length": r["weight"]},
        {"weight", "length"},
    ),
    "a key takes another meaning": (
        lambda r: r | {"fee": r["fee"] - 2, "totals": {"gross": r["fee"]}},
        {"fee"},
    ),
    "a sale": (lambda r: r | {"fee": r["fee"] - 2, "was_price": r["fee"]}, set()),
    "a new key": (lambda r: r | {"colour": "brown", "weight": r["weight"] + 1}, set()),
}


@pytest.mark.parametrize(("change", "fields"), JSON_CHANGES.values(), ids=JSON_CHANGES)
def test_json_values_are_followed_from_key_to_key(depot, change, fields):
    site = depot(data(), DATA)
    assert {target for target, _ in site.crawl(data(change=change))} == fields
    assert site.result.suspect == 12 * bool(fields)


def test_rows_that_the_selector_misses_are_lost_even_if_all_are_new(depot):
    site = depot({"/": table(range(12))}, TABLE)
    pages = {"/": table(range(100, 112), kind=lambda n: "parcel" if n % 4 else "parcel urgent")}
    assert site.crawl(pages) == {(":rows", "rows_lost")}
    assert len(site.written()) == 9


@pytest.mark.parametrize(("total", "alarms"), [(12, {(":rows", "rows_lost")}), (5, set())])
def test_a_stated_total_tells_a_cut_list_from_a_short_one(depot, total, alarms):
    site = depot({"/": table(range(12), more="<p>Showing 1 to 12 of 12</p>")}, TABLE)
    assert site.crawl({"/": table(range(5), more=f"<p>Showing 1 to 5 of {total}</p>")}) == alarms


PAGING = {
    "every page shows the first": (paged(rows_of=lambda _: range(6)), "paging_repeats"),
    "the link has another class": (paged(link="forward"), "links_lost"),
    "the link is gone": (paged() | {"/": table(range(6))}, "links_lost"),
}


@pytest.mark.parametrize(("pages", "rule"), PAGING.values(), ids=PAGING)
def test_broken_paging_raises_an_alarm_and_marks_no_record_gone(depot, pages, rule):
    site = depot(paged(), TABLE)
    assert site.crawl(pages) == {("follow:next", rule)}
    assert (len(site.written()), len(exported(site))) == (6, 18)


def test_a_page_that_cannot_be_asked_keeps_its_records(depot):
    site = depot(paged(), TABLE)
    assert site.crawl({"/": table(range(6)), "*": Reply("Try later", 500)}) == set()
    assert len(exported(site)) == 18


def test_records_that_roll_off_a_list_are_gone_though_their_pages_stay(depot):
    popular = (
        "<aside>" + "".join(f"<p><a href='/p/{n}'>Parcel</a></p>" for n in range(9)) + "</aside>"
    )
    site = depot(details(range(12), more=popular), DETAILS)
    assert site.crawl(details([50, 51], more=popular), keep=True) == set()
    assert exported(site) == {"PX-750", "PX-751"}


def test_an_index_that_has_only_run_empty_raises_no_alarm(depot):
    assert depot(details(range(6)), DETAILS).crawl(details([])) == set()


def test_links_that_the_selector_misses_are_lost_even_if_all_are_new(depot):
    site = depot(details(range(12)), DETAILS)
    assert site.crawl(details(range(50, 62), link="item")) == {("follow:parcels", "links_lost")}


def test_fewer_links_under_a_catch_all_are_no_break_while_the_records_are_reached(depot):
    menu = "".join(f"<a href='/tag/{n}'>Tag</a>" for n in range(30))
    tags = {f"/tag/{n}": html("<h1>Tag</h1><a href='/p/1'>Parcel</a>") for n in range(30)}
    site = depot(details(range(6), more=menu) | tags, DETAILS, follow="//a/@href")
    assert site.crawl(details(range(6)), keep=True) == set()


CELLS = "<td>Offer</td><td>£0.99</td><td>1</td><td>1</td><td>01/01/2026</td>"
ADVERTS = {
    "a class": f"<tr class='parcel sponsored'>{CELLS}</tr>",
    "a badge": f"<tr class='parcel'>{CELLS}<td><span>Anzeige</span></td></tr>",
    "a link alone": "<tr class='parcel'><td><a rel=sponsored href=/go>Card</a></td></tr>",
}


@pytest.mark.parametrize("row", ADVERTS.values(), ids=ADVERTS)
def test_an_advert_is_held_back_and_the_other_rows_are_delivered(depot, row):
    site = depot({"/": table(range(8))}, TABLE | {"rows": "//tbody/tr"})
    assert site.crawl({"/": table(range(8), first=row)}) == set()
    assert (site.result.adverts, site.written(), exported(site)) == (1, site.before, {*site.before})


def test_a_site_whose_records_are_all_adverts_keeps_them(depot):
    site = depot({"/": table(range(8), kind=lambda _: "advert")}, TABLE | {"rows": "//tbody/tr"})
    assert len(site.before) == 8


FIRST_CRAWLS = {
    "no row matches": (
        {"/": table(range(6), kind=lambda _: "item")},
        TABLE,
        {(":rows", "no_records")},
    ),
    "no link matches": (details(link="item"), DETAILS, {("follow:parcels", "no_records")}),
    "the page says so": ({"/": table([], more="<p>No parcels found.</p>")}, TABLE, set()),
    "the index says so": (details([], more="<p>There are no parcels today.</p>"), DETAILS, set()),
    "the JSON is an empty list": (data([]), DATA, set()),
}


@pytest.mark.parametrize(("pages", "layout", "alarms"), FIRST_CRAWLS.values(), ids=FIRST_CRAWLS)
def test_a_first_crawl_without_a_record_needs_pages_that_say_so(
    serve, tmp_path, pages, layout, alarms
):
    assert Depot.of(tmp_path / "project", serve(pages), layout).crawl() == alarms
