"""What the known records prove about a reshaped JSON response, and what they do not."""

import json

import pytest

from tests.repair.test_json_shapes import FIELDS, each, in_an_array, in_pairs, nested, store
from tests.support.outfitter import HOST, NOW, THEN, reader_of
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence


def repaired(old, new, targets, fields=FIELDS):
    layout = {"rows": {"json": "stores"}, "fields": {name: {"json": name} for name in fields}}
    reader = reader_of(layout, fields)
    then = Page(f"{HOST}/api", json.dumps({"stores": old}).encode(), "application/json", THEN)
    now = Page(f"{HOST}/api", json.dumps(new).encode(), "application/json", NOW)
    known = Example(then, [record.plain() for record in reader(then).records])
    return mend(RepairEvidence(reader, targets, [known], [now]), [BuiltinProposer()])


def paths(result):
    return {target: fix.new.json_ for target, fix in result.fixes.items()}


OLD = [store(n) for n in range(8)]


def test_two_paths_that_agree_only_on_the_known_records_are_ambiguous():
    def record(n):
        phone = store(n)["phone"]
        return store(n) | {"phone": None, "a": phone, "b": phone if n < 8 else "01632 960999"}

    result = repaired(OLD, {"stores": list(map(record, range(10)))}, ["phone"])
    assert "ambiguous" in result.unrepaired["phone"]


@pytest.mark.parametrize(
    ("shape", "right"),
    [
        (in_an_array, {"lat": "geometry.coordinates[1]", "lon": "geometry.coordinates[0]"}),
        (in_pairs, {n: f"facts[?kind=='{n}'].value" for n in ("name", "phone", "fax")}),
        (nested, {"lat": "details.place.y", "lon": "details.place.x"}),
    ],
)
def test_without_a_known_record_no_wrong_path_is_proposed(shape, right):
    found = paths(repaired(OLD, each(shape)(map(store, range(9, 18))), list(right)))
    assert {name: found[name] for name in right if name in found}.items() <= right.items()


def test_a_former_price_is_not_taken_because_it_has_the_known_values():
    fields = {"ref": {"type": "text"}, "name": {"type": "text"}, "price": {"type": "price"}}
    old = [{"ref": s["ref"], "name": s["name"], "price": 20.5 + n} for n, s in enumerate(OLD)]
    new = [r | {"price": None, "offer": {"was": r["price"], "now": r["price"] - 3}} for r in old]
    assert paths(repaired(old, {"stores": new}, ["price"], fields)).get("price") != "offer.was"


def test_rows_that_become_arrays_are_read_by_position():
    result = repaired(OLD, {"table": [[*s.values()][::-1] for s in OLD]}, [":rows"])
    assert paths(result) == {":rows": "table"} | {n: f"[{5 - i}]" for i, n in enumerate(FIELDS)}
