"""An alarm needs evidence that a page changed, and each kind of evidence raises one by itself."""

import re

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
    "known rows that all get one date": paged(cells=changed(sent=lambda n: "09/09/2026")),
    "a reworded head": paged(cells=relabelled),
    "the same units, spelt out": paged(cells=SPELT_OUT),
    "a shorter list whose old pages show its last one": SHORTER | {"*": SHORTER["/?page=2"]},
    "a shorter list whose old pages are empty": paged(count=6) | {"*": table([])},
}


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("pages", "fields"), BREAKS.values(), ids=BREAKS)
def test_a_value_that_loses_its_meaning_raises_an_alarm_and_stays_out(depot, pages, fields):
    site = depot(paged(), TABLE)
    assert {target for target, _ in site.crawl(pages)} == set(fields.split())
    assert site.result.suspect == 18 and site.written() == site.before
    assert exported(site) == set(site.before)


@pytest.mark.slow
def test_labelled_values_that_swap_on_a_tenth_of_the_pages_hold_back_only_those(depot):
    site = depot(details(range(40)), DETAILS)
    pages = details(range(41), lambda n: SWAPPED(n) if n % 10 == 9 else parcel(n))
    assert site.crawl(pages) == {("weight", "label_changed"), ("length", "label_changed")}
    assert set(site.written()) == {parcel(n)["code"] for n in range(41) if n % 10 != 9}


@pytest.mark.slow
def test_labelled_lines_that_swap_within_one_cell_are_noticed(depot):
    def lines(cells):
        return lambda n: {
            "all": "".join(f"<b>{k}: </b>{v or '-'}<br>" for k, v in cells(n).items())
        }

    layout = TABLE | {"fields": {name: f"./td/text()[{i}]" for i, name in enumerate(FIELDS, 1)}}
    site = depot({"/": table(range(6), lines(parcel))}, layout)
    alarms = site.crawl({"/": table(range(50, 56), lines(SWAPPED))})
    assert alarms == {("weight", "label_changed"), ("length", "label_changed")}


FACTS = {
    "beside an icon": "<div><span>{0}</span><span class='v'>{1}</span><i class='tip'></i></div>",
    "in one flat grid": "<div class='k'>{0}</div><div class='v'>{1}</div>",
    "under the figure": "<div><span class='v'>{1}</span><span>{0}</span></div>",
    "in the same text": "<p class='v'>{0}: {1}</p>",
}
SIZES = {"weight": "(//*[@class='v'])[3]", "length": "(//*[@class='v'])[4]"}


@pytest.mark.slow
@pytest.mark.parametrize("fact", FACTS.values(), ids=FACTS)
def test_swapped_values_are_noticed_wherever_their_labels_stand(depot, fact):
    def pages(numbers, cells):
        def page(n):
            facts = "".join(fact.format(*pair) for pair in [*cells(n).items()][:4])
            fee, sent = parcel(n)["fee"], parcel(n)["sent"]
            return html(f"<h1>PX-{n}</h1><b>{fee}</b><u>{sent}</u><div>{facts}</div>")

        return details(numbers) | {f"/p/{n}": page(n) for n in numbers}

    site = depot(
        pages(range(6), parcel), {"fields": SIZES | {"code": "//h1", "fee": "//b", "sent": "//u"}}
    )
    alarms = site.crawl(pages(range(50, 56), SWAPPED))
    assert alarms == {("weight", "label_changed"), ("length", "label_changed")}


def as_a_grid(page):
    page = re.sub(r"</?(?:table|thead|tbody)>", "", page.replace("<table>", "<section>"))
    return re.sub(r"<(/?)t[rdh]\b", r"<\1div", page)


def with_filters(page):
    return page.replace("</thead>", f"<tr>{'<td><input></td>' * len(FIELDS)}</tr></thead>")


GRID = {
    "rows": "//div[@class='parcel']",
    "fields": {name: f"./div[{n}]" for n, name in enumerate(FIELDS, 1)},
}


@pytest.mark.slow
@pytest.mark.parametrize(("design", "layout"), [(as_a_grid, GRID), (with_filters, TABLE)])
def test_swapped_columns_are_noticed_under_other_kinds_of_head(depot, design, layout):
    site = depot({"/": design(table(range(6)))}, layout)
    alarms = site.crawl({"/": design(table(range(50, 56), SWAPPED))})
    assert alarms == {("weight", "label_changed"), ("length", "label_changed")}


@pytest.mark.slow
def test_a_unit_just_outside_the_element_counts(depot):
    def weighed(unit):
        return changed(weight=lambda n: f"<b>{2 + n % 9}</b> {unit}")

    layout = TABLE | {"fields": TABLE["fields"] | {"weight": ".//b"}}
    site = depot({"/": table(range(6), weighed("kgs"))}, layout)
    assert site.crawl({"/": table(range(50, 56), weighed("g"))}) == {("weight", "unit_changed")}


@pytest.mark.slow
def test_a_thin_week_does_not_wipe_out_what_is_usual(depot):
    mixed = {"/": table(range(8), changed(fee=lambda n: f"{'£€'[n % 4 == 3]}{9 + n}.00"))}
    site = depot(mixed, TABLE)
    assert site.crawl({"/": table([20, 21])}) == site.crawl(mixed) == set()
    assert site.crawl({"/": table([])}) == set()
    assert ("weight", "label_changed") in site.crawl({"/": table(range(8), SWAPPED)})


@pytest.mark.slow
@pytest.mark.parametrize(("text", "alarms"), [("Sold out", set()), ("", {("fee", "fill_dropped")})])
def test_an_optional_price_may_go_if_its_row_says_why(depot, text, alarms):
    site = depot({"/": table(range(8))}, TABLE, optional="fee")
    cells = changed(fee=lambda n: parcel(n)["fee"] if n % 2 else text)
    assert site.crawl({"/": table(range(8), cells)}) == alarms


@pytest.mark.slow
def test_rows_that_move_to_a_second_table_are_lost(depot):
    layout = TABLE | {"rows": "(//tbody)[1]/tr"}
    second = re.search("<table>.*</table>", table(range(60, 66)))[0]
    site = depot({"/": table(range(12))}, layout)
    assert site.crawl({"/": table(range(50, 53), more=second)}) == {(":rows", "rows_lost")}


@pytest.mark.slow
def test_new_records_that_all_have_one_name_are_noticed(depot):
    site = depot({"/": table(range(6))}, TABLE)
    pages = {"/": table(range(50, 56), changed(code=lambda _: "PX-000"))}
    assert site.crawl(pages) == {("code", "one_value")}


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(("change", "fields"), JSON_CHANGES.values(), ids=JSON_CHANGES)
def test_json_values_are_followed_from_key_to_key(depot, change, fields):
    site = depot(data(), DATA)
    assert {target for target, _ in site.crawl(data(change=change))} == fields
    assert site.result.suspect == 12 * bool(fields)


@pytest.mark.slow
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
    "the link leads nowhere": ({"/": paged()["/"]}, "links_lost"),
    "the link leads back": (
        {"/": paged()["/"], "*": Reply("", 302, {"Location": "/"})},
        "links_lost",
    ),
    "a new kind of link shows the first page": (
        dict.fromkeys(("/", "/?paged=2"), paged()["/"].replace("?page=", "?paged=")),
        "links_lost",
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize(("pages", "rule"), PAGING.values(), ids=PAGING)
def test_broken_paging_raises_an_alarm_and_marks_no_record_gone(depot, pages, rule):
    site = depot(paged(), TABLE)
    assert site.crawl(pages) == {("follow:next", rule)}
    assert (len(site.written()), len(exported(site))) == (6, 18)


@pytest.mark.slow
def test_a_list_that_always_links_onward_may_grow_shorter(depot):
    def endless(count):
        return dict([*paged(count + 6).items()][:-1])

    assert depot(endless(18), TABLE).crawl(endless(6)) == set()


@pytest.mark.slow
def test_a_cursor_under_a_new_key_is_noticed(depot):
    layout = DATA | {"follow": {"next": {"json": "next"}}}
    first = data(range(6), next="/?after=a5") | {"/?after=a5": data(range(6, 12))["/"]}
    site = depot(first, layout)
    assert site.crawl(data(range(6), next_url="/?after=b5")) == {("follow:next", "links_lost")}
    assert site.crawl(data(range(6), next=None)) == set()


@pytest.mark.slow
def test_a_page_that_cannot_be_asked_keeps_its_records(depot):
    site = depot(paged(), TABLE)
    pages = {"/": table(range(6)), "/robots.txt": Reply("", 404), "*": Reply("Try later", 500)}
    assert site.crawl(pages) == set()
    assert len(exported(site)) == 18


@pytest.mark.slow
def test_records_that_roll_off_a_list_are_gone_though_their_pages_stay(depot):
    popular = (
        "<aside>" + "".join(f"<p><a href='/p/{n}'>Parcel</a></p>" for n in range(9)) + "</aside>"
    )
    site = depot(details(range(12), more=popular), DETAILS)
    assert site.crawl(details([50, 51], more=popular), keep=True) == set()
    assert exported(site) == {"PX-750", "PX-751"}


@pytest.mark.slow
def test_an_index_that_has_only_run_empty_raises_no_alarm(depot):
    assert depot(details(range(6)), DETAILS).crawl(details([])) == set()


@pytest.mark.slow
def test_links_that_the_selector_misses_are_lost_even_if_all_are_new(depot):
    site = depot(details(range(12)), DETAILS)
    assert site.crawl(details(range(50, 62), link="item")) == {("follow:parcels", "links_lost")}


@pytest.mark.slow
def test_fewer_links_under_a_catch_all_are_no_break_while_the_records_are_reached(depot):
    menu = "".join(f"<a href='/tag/{n}'>Tag</a>" for n in range(30))
    tags = {f"/tag/{n}": html("<h1>Tag</h1><a href='/p/1'>Parcel</a>") for n in range(30)}
    site = depot(details(range(6), more=menu) | tags, DETAILS, follow="//a/@href")
    assert site.crawl(details(range(6)), keep=True) == set()


CELLS = "<td>Offer</td><td>£0.99</td><td>1</td><td>1</td><td>01/01/2026</td>"
ADVERTS = {
    "a class": f"<tr class='parcel sponsored'>{CELLS}</tr>",
    "a badge": f"<tr class='parcel'>{CELLS}<td><span>Anzeige</span></td></tr>",
    "a modifier": f"<tr class='parcel parcel-promoted'>{CELLS}</tr>",
    "a flag": f"<tr class='parcel' data-sponsored='true'>{CELLS}</tr>",
    "a badge after an icon": f"<tr>{CELLS}<td><i></i> Sponsored by a bank</td></tr>",
    "a link alone": "<tr class='parcel'><td><a rel=sponsored href=/go>Card</a></td></tr>",
}


@pytest.mark.slow
@pytest.mark.parametrize("row", ADVERTS.values(), ids=ADVERTS)
def test_an_advert_is_held_back_and_the_other_rows_are_delivered(depot, row):
    site = depot({"/": table(range(8))}, TABLE | {"rows": "//tbody/tr"})
    assert site.crawl({"/": table(range(8), first=row)}) == set()
    assert (site.result.adverts, site.written(), exported(site)) == (1, site.before, {*site.before})


@pytest.mark.parametrize(
    "name", ["advertiser-private", "visa-sponsored", "unsponsored", "ad-title"]
)
def test_a_class_that_only_holds_such_a_word_marks_no_advert(depot, name):
    pages = {"/": table(range(8), kind=lambda n: "parcel" if n else f"parcel {name}")}
    assert len(depot(pages, TABLE | {"rows": "//tbody/tr"}).before) == 8


@pytest.mark.slow
@pytest.mark.parametrize("mark", [{"type": "ad"}, {"sponsored": 1}, {"isPromoted": True}])
def test_adverts_in_json_are_held_back_even_where_they_outnumber_the_rows(depot, mark):
    site = depot(data(), DATA)
    assert site.crawl(data(range(3), lambda r: r if r["code"] == "PX-702" else r | mark)) == set()
    assert set(site.written()) == {"PX-702"}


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
    "only the basket is empty": (
        {"/": table(range(6), kind=lambda _: "item", more="<p>Your basket is empty</p>")},
        TABLE,
        {(":rows", "no_records")},
    ),
    "the page says so": ({"/": table([], more="<p>No parcels found.</p>")}, TABLE, set()),
    "the index says so": (details([], more="<p>There are no parcels today.</p>"), DETAILS, set()),
    "the JSON is an empty list": (data([]), DATA, set()),
}


@pytest.mark.parametrize(("pages", "layout", "alarms"), FIRST_CRAWLS.values(), ids=FIRST_CRAWLS)
def test_a_first_crawl_without_a_record_needs_pages_that_say_so(
    serve, tmp_path, pages, layout, alarms
):
    assert Depot.of(tmp_path / "project", serve(pages), layout).crawl() == alarms
