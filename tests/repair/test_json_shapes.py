"""An API keeps its records but changes their shape, and the commands repair it with no model."""

import json

import pytest

from tests.support.projects import read_jsonl, webmend, write
from tests.support.web import Reply
from webmend.extract import Extractor
from webmend.learn.json_records import match_records
from webmend.learn.tasks import Example, RepairTask
from webmend.operate.scaffold import commit_files, init
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors

FIELDS = {
    "ref": {"type": "text"},
    "name": {"type": "text"},
    "lat": {"type": "decimal"},
    "lon": {"type": "decimal"},
    "phone": {"type": "text"},
    "fax": {"type": "text", "required": False},
}
TOWNS = ("Alton", "Bexley", "Corby", "Dover", "Epsom", "Frome", "Goole", "Hythe", "Ilkley")


def store(n):
    """Both coordinates are alike, and so are both numbers, so only their values tell them apart."""
    return {
        "ref": f"S{410 + n * 7}",
        "name": f"{TOWNS[n % 9]} {('Market', 'Station')[n // 9]}",
        "lat": round(45.1031 + n * 7 % 11 * 0.3127, 4),
        "lon": round(45.2047 + n * 5 % 13 * 0.2713, 4),
        "phone": f"01632 960{100 + n * 13}",
        "fax": f"01632 960{500 + n * 17}" if n % 3 else None,
    }


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


def nested(s):
    place = {"y": s["lat"], "x": s["lon"]}
    lines = {"voice": {"number": s["phone"]}, "paper": {"number": s["fax"]}}
    return {"id": s["ref"], "details": {"title": s["name"], "place": place, "lines": lines}}


def in_an_array(s):
    geometry = {"type": "Point", "coordinates": [s["lon"], s["lat"]]}
    return without(s, "lat", "lon") | {"geometry": geometry}


def in_pairs(s):
    pairs = [{"kind": kind, "value": s[kind]} for kind in ("phone", "fax", "name") if s[kind]]
    turn = int(s["ref"][1:]) % len(pairs)
    return without(s, "phone", "fax", "name") | {"facts": pairs[turn:] + pairs[:turn]}


def keyed(stores):
    return {"stores": {s["ref"]: s for s in stores}}


def keyed_alone(stores):
    return {"stores": {s["ref"]: without(s, "ref") for s in stores}}


def each(change):
    return lambda stores: {"stores": list(map(change, stores))}


def features(stores):
    return {"features": [{"properties": in_pairs(in_an_array(s))} for s in stores]}


def reply(data):
    return Reply(json.dumps(data), headers={"Content-Type": "application/json"})


def listing(shape, numbers):
    return {"/": reply(shape([store(n) for n in numbers]))}


def singles(shape, numbers):
    index = {"/": reply({"links": [f"/s/{n}" for n in numbers]})}
    return index | {f"/s/{n}": reply(shape(store(n))) for n in numbers}


def crawled_project(root, site, *, rows):
    layout = {"fields": {name: {"json": name} for name in FIELDS}}
    families = "{store: {match: ^/}}" if rows else "{store: {match: ^/s/}, index: {match: ^/}}"
    files = {
        "spiders/api.yaml": f"""
            start_urls: [{site.url}/]
            politeness: {{delay: 0, concurrency: 8, backoff: 0}}
            engines: [http]
            families: {families}""",
        "selectors/api/store/schema.yaml": json.dumps({"key": "ref", "fields": FIELDS}),
        "selectors/api/store/v1.yaml": json.dumps(
            {"layouts": [layout | ({"rows": {"json": "stores"}} if rows else {})]}
        ),
    }
    if not rows:
        files["selectors/api/index/v1.yaml"] = "layouts: [{follow: {stores: {json: links}}}]"
    project = init(root)
    commit_files(write(root, files), "Add the API", *files)
    webmend(project, "crawl", "api", "-o", "out.jsonl")
    return project


def repair_and_check(project, site, pages_of):
    """The last crawl has stores that the repair never saw."""
    site.pages = pages_of(range(12, 0, -1))
    webmend(project, "crawl", "api", "-o", "out.jsonl", expect=1)
    [case] = json.loads(webmend(project, "repair", "--json").stdout)["cases"]
    webmend(project, "review", "approve", case["id"])
    webmend(project, "rollout", "promote", "api/store")
    site.pages = pages_of(range(15))
    webmend(project, "crawl", "api", "-o", "out.jsonl")
    records = sorted(read_jsonl(project.root / "out.jsonl"), key=lambda record: record["ref"])
    read = [without(r, "_meta") | {n: float(r[n]) for n in ("lat", "lon")} for r in records]
    assert read == [store(n) for n in range(15)]


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape",
    [each(nested), each(in_an_array), each(in_pairs), keyed, keyed_alone, features],
    ids=["nested", "array", "pairs", "keyed", "keyed_alone", "features"],
)
def test_a_listing_is_repaired(serve, tmp_path, shape):
    site = serve(listing(each(dict), range(12)))
    project = crawled_project(tmp_path / "project", site, rows=True)
    repair_and_check(project, site, lambda numbers: listing(shape, numbers))


@pytest.mark.slow
@pytest.mark.parametrize("shape", [nested, in_an_array, in_pairs])
def test_single_records_are_repaired(serve, tmp_path, shape):
    site = serve(singles(dict, range(12)))
    project = crawled_project(tmp_path / "project", site, rows=False)
    repair_and_check(project, site, lambda numbers: singles(shape, numbers))


@pytest.mark.slow
def test_two_shapes_at_once_get_a_layout_each(serve, tmp_path):
    site = serve(singles(dict, range(12)))
    project = crawled_project(tmp_path / "project", site, rows=False)

    def either(s):
        return nested(s) if int(s["ref"][1:]) % 2 else in_pairs(s)

    repair_and_check(project, site, lambda numbers: singles(either, numbers))


def test_the_last_healthy_crawl_knows_records_that_no_fixture_has():
    def page(shape, numbers):
        body = json.dumps(each(shape)(map(store, numbers))).encode()
        return Page(f"http://api.test/?from={numbers[0]}", body, "application/json")

    layout = {"rows": {"json": "stores"}, "fields": {name: {"json": name} for name in FIELDS}}
    current = Extractor(Schema(key="ref", fields=FIELDS), Selectors(layouts=[layout]))
    first, second = (
        Example(old, [record.plain() for record in current(old).records])
        for old in (page(dict, range(6)), page(dict, range(6, 15)))
    )
    changed, earlier = [page(in_an_array, range(7, 15))], {second.page.url: second.records}
    proposal = match_records(RepairTask(current, ["lat"], [first], changed, earlier=earlier))
    assert proposal.selectors["lat"].json_ == "geometry.coordinates[1]"
