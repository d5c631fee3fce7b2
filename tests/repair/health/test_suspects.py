"""Records in doubt stay out of the output, and none of them is lost."""

import json

import pytest

from tests.support.parcels import DETAILS, TABLE, details, paged, parcel, reordered, table
from tests.support.projects import webmend, write
from webmend.crawl.output import STDOUT
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.history.pages import PageStore
from webmend.history.retention import tidy
from webmend.operate.backfill import backfill
from webmend.operate.export import export
from webmend.operate.loop import repair
from webmend.repair.detect import detect
from webmend.review.changes import approve, dismiss
from webmend.review.rollouts import promote

SWAPPED = reordered("weight", "length")


def release(site, version, **fields):
    """Make a version with these selectors the stable one."""
    layouts = [TABLE | {"fields": TABLE["fields"] | fields}]
    write(
        site.project.root,
        {f"selectors/depot/parcel/v{version}.yaml": json.dumps({"layouts": layouts})},
    )


@pytest.mark.slow
def test_the_command_says_what_it_held_back_and_suspect_includes_it(depot):
    site = depot(paged(), TABLE)
    site.site.pages = paged(cells=SWAPPED)
    said = webmend(site.project, "crawl", "depot", "-o", site.output, expect=1).stdout
    assert "Records in doubt: 18, held back." in said and "nothing was written" in said
    assert site.written() == site.before
    line = ("crawl", "depot", "-o", site.output, "--suspect", "--json")
    assert json.loads(webmend(site.project, *line, expect=1).stdout)["suspect"] == 18
    assert site.written()["PX-700"]["weight"] == "30.25"


@pytest.mark.slow
def test_a_stream_holds_back_what_one_page_shows(depot):
    site = depot(paged(), TABLE)
    site.site.pages["/?page=2"] = paged(cells=SWAPPED)["/?page=2"]
    lines = webmend(site.project, "crawl", "depot", "-o", "-", expect=1).stdout.splitlines()
    codes = {json.loads(line)["code"] for line in lines}
    assert codes == {parcel(n)["code"] for n in (*range(6), *range(12, 18))}


@pytest.mark.slow
def test_one_dismissal_releases_the_records_and_resets_the_baseline(depot):
    site = depot(paged(), TABLE)
    in_euros = paged(cells=lambda n: parcel(n) | {"fee": f"€{13 + n}.00"})
    assert site.crawl(in_euros) == {("fee", "unit_changed")}
    [case] = detect(site.project, "depot")
    assert site.crawl() == {("fee", "unit_changed")}
    dismiss(site.project, case.id, why="the depot has moved to Dublin")
    result = export(site.project, "depot")
    assert (result.withheld, result.sheet.records[0]["fee"]) == (0, "13.00")
    assert site.crawl() == set() and site.written()["PX-700"]["fee"] == "13.00"


@pytest.mark.slow
def test_a_dismissal_holds_while_another_family_is_still_broken(depot):
    site = depot(details(range(12)), DETAILS)
    pages = details(range(12), lambda n: parcel(n) | {"fee": f"€{13 + n}.00"})
    pages["/"] = pages["/"].replace("class='parcel'", "class='item'", 6)
    assert site.crawl(pages) == {("fee", "unit_changed"), ("follow:parcels", "links_lost")}
    [case] = [case for case in detect(site.project, "depot") if case.family == "parcel"]
    dismiss(site.project, case.id)
    assert site.crawl() == {("follow:parcels", "links_lost")}


@pytest.mark.slow
def test_dismissed_failures_raise_no_second_alarm(depot):
    site = depot(paged(), TABLE)
    assert site.crawl(paged(cells=lambda n: parcel(n) | ({"fee": ""} if n == 3 else {})))
    dismiss(site.project, detect(site.project, "depot")[0].id)
    assert site.crawl() == set() and len(site.written()) == 17


@pytest.mark.slow
def test_a_healthy_runs_pages_are_dropped(depot):
    site = depot(details(range(40)), DETAILS)
    assert list(site.project.state.rglob("*.pages")) == []


@pytest.mark.slow
def test_a_silent_break_is_repaired_and_recovered_whole_with_the_site_offline(depot):
    site = depot(details(range(60)), DETAILS)
    assert site.crawl(details(range(70), SWAPPED))
    assert backfill(site.project, "depot") == []
    site.site.close()
    [case] = repair(site.project).cases
    approve(site.project, case.id)
    promote(site.project.family("depot/parcel"))
    tidy(site.project)
    weights = {record["code"]: record["weight"] for record in backfill(site.project, "depot")}
    assert weights == {parcel(n)["code"]: parcel(n)["weight"][:-3] for n in range(70)}
    assert len(export(site.project, "depot").sheet.records) == 70
    assert Cases(site.project.state).live() == []


@pytest.mark.slow
def test_a_run_too_large_for_memory_is_judged_written_and_recovered_alike(depot, monkeypatch):
    monkeypatch.setattr("webmend.history.spool.IN_MEMORY", 1)
    monkeypatch.setattr("webmend.history.ledger.SEGMENT_ROWS", 7)
    site = depot(paged(), TABLE)
    assert list(site.before) == [parcel(n)["code"] for n in range(18)]
    assert site.crawl(paged(cells=SWAPPED)) and site.result.suspect == 18
    [case] = repair(site.project).cases
    approve(site.project, case.id)
    promote(site.project.family("depot/parcel"))
    with pytest.raises(UsageError, match="is JSON Lines"):
        backfill(site.project, "depot", site.output.with_name("recovered.csv"))
    (output := site.output.with_name("recovered.jsonl")).write_text('{"earlier": 1}')
    recovered = list(backfill(site.project, "depot", output))
    assert [r["weight"] for r in recovered] == [r["weight"] for r in site.before.values()]
    assert list(map(json.loads, output.read_text().splitlines())) == [{"earlier": 1}, *recovered]
    assert not backfill(site.project, "depot")


@pytest.mark.slow
def test_a_backfill_that_fails_half_way_has_printed_every_record(depot, monkeypatch, capfd):
    site = depot(paged(), TABLE)
    site.crawl(paged(cells=SWAPPED))
    release(site, 2, weight="./td[4]", length="./td[3]")

    def fill_the_disk(ledger, rows):
        ledger.add(*rows[:7])
        raise OSError(28, "No space left on device")

    monkeypatch.setattr("webmend.history.ledger.Ledger.add_many", fill_the_disk)
    capfd.readouterr()
    with pytest.raises(OSError, match="No space"):
        backfill(site.project, "depot", STDOUT)
    printed = map(json.loads, capfd.readouterr().out.splitlines())
    assert [record["code"] for record in printed] == list(site.before)


@pytest.mark.slow
def test_pages_past_the_cap_are_not_kept(depot):
    site = depot(details(range(60)), DETAILS)
    write(site.project.root, {"repair/policy.yaml": "retention: {pending_megabytes: 0}"})
    assert site.crawl(details(range(60), SWAPPED)) and site.result.suspect == 60
    assert PageStore(site.project.state).archive(site.result.run.run).index == {}


@pytest.mark.slow
def test_a_backfill_reads_a_design_that_has_gone_with_its_own_version(depot):
    site = depot({"/": table(range(6))}, TABLE)
    wrapped = {
        tag: lambda n, tag=tag: parcel(n) | {"fee": "", "note": f"<{tag}>£{n + 1}.00</{tag}>"}
        for tag in "bi"
    }
    assert site.crawl({"/": table(range(10, 16), wrapped["b"])})
    release(site, 2, fee=".//b")
    assert site.crawl({"/": table(range(20, 26), wrapped["i"])})
    release(site, 3, fee=".//i")
    versions = {r["code"]: r["_meta"]["version"] for r in backfill(site.project, "depot")}
    assert versions == {f"PX-7{n}": 2 if n < 20 else 3 for n in (*range(10, 16), *range(20, 26))}


@pytest.mark.slow
def test_a_backfill_with_nothing_to_do_reads_no_page(depot, monkeypatch):
    site = depot(paged(), TABLE)
    site.crawl(paged(cells=SWAPPED))
    release(site, 2, weight="./td[4]", length="./td[3]")
    assert len(backfill(site.project, "depot")) == 18
    monkeypatch.setattr(PageStore, "page_of", lambda *_: pytest.fail("a page was read again"))
    assert backfill(site.project, "depot") == []


@pytest.mark.slow
def test_one_odd_page_raises_an_alarm_so_that_its_record_can_be_released(depot):
    site = depot(details(range(60)), DETAILS)
    pages = details(range(61), lambda n: parcel(n) | ({"fee": "€9.00"} if n == 60 else {}))
    assert site.crawl(pages) == {("fee", "unit_changed")} and len(site.written()) == 60
    dismiss(site.project, detect(site.project, "depot")[0].id)
    assert site.crawl() == set() and len(site.written()) == 61


@pytest.mark.slow
@pytest.mark.parametrize("repaired", [{"code": "td[1]"}, {"fee": "td[2]"}])
def test_a_repair_does_not_let_a_new_currency_through(depot, repaired):
    site = depot(paged(), TABLE)
    assert site.crawl(paged(cells=lambda n: parcel(n) | {"fee": f"${13 + n}.00"}))
    release(site, 2, **repaired)
    assert site.crawl() == {("fee", "unit_changed")}
    assert backfill(site.project, "depot") == []


@pytest.mark.slow
@pytest.mark.parametrize("heads", [True, False])
def test_suspects_wait_for_the_version_that_repairs_them(depot, heads):
    def cells(n, traded=False):
        sizes = [f"{2 + n}.125", f"{40 + n}.25"][:: -1 if traded else 1]
        return parcel(n) | dict(zip(("weight", "length"), sizes, strict=True))

    site = depot(paged(cells=cells, heads=heads), TABLE)
    assert site.crawl(paged(cells=SWAPPED if heads else lambda n: cells(n, True), heads=heads))
    release(site, 2, code="td[1]")
    assert backfill(site.project, "depot") == [] and site.crawl()
    release(site, 3, weight="./td[4]", length="./td[3]")
    assert len(backfill(site.project, "depot")) == 18


def test_a_backfill_does_not_read_todays_design_with_an_old_version(depot):
    site = depot({"/": table(range(6), heads=False)}, TABLE, optional="length")
    release(site, 2, weight="./td[4]", length="./td[3]")
    unweighed = table(
        range(10, 16), lambda n: SWAPPED(n) | ({"weight": ""} if n == 12 else {}), heads=False
    )
    assert ("weight", "failed_checks") in site.crawl({"/": unweighed})
    assert backfill(site.project, "depot") == []


@pytest.mark.slow
def test_a_new_locale_repairs_dates_whose_order_has_changed(depot):
    site = depot(paged(), TABLE)
    assert site.crawl(paged(cells=lambda n: parcel(n) | {"sent": f"06/{1 + n:02}/2026"}))
    assert backfill(site.project, "depot") == []
    path = site.project.site_path("depot")
    path.write_text(path.read_text().replace("en-GB", "en-US"))
    dates = {record["sent"][:10] for record in backfill(site.project, "depot")}
    assert dates >= {f"2026-06-{day:02}" for day in range(1, 13)}
