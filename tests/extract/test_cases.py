"""Whole pages of an invented shop, with model-labelled answers."""

import json
from pathlib import Path

import pytest

from webmend.fieldtypes import field_type
from webmend.page import Page

FILES = [Path(__file__).with_name(name) for name in ("values.jsonl", "world-values.jsonl")]
LINES = [line for file in FILES for line in file.read_bytes().splitlines()]
CASES = {case["id"]: case for case in map(json.loads, LINES)}
ABSTAINED = {"neg-brackets", "neg-triangle-ja", "cal-jalali"}


def record_of(case, extract):
    page, field = Page(case["url"], case["html"].encode()), {"type": case["type"]}
    return extract(page, {"v": field | {"at": case["xpath"]}}, locale=case["locale"]).records[0]


@pytest.mark.parametrize("case", CASES.values(), ids=CASES)
def test_the_value_is_right_or_absent_with_a_reason(case, extract):
    record = record_of(case, extract)
    if case.get("null_ok") and record.values["v"].ambiguous:
        assert case["id"] in ABSTAINED
    elif case["expect"] in (None, "ambiguous"):
        [problem] = record.problems
        assert record.plain()["v"] is None
        assert problem.reason.startswith("ambiguous") == (case["expect"] == "ambiguous")
    else:
        assert field_type(case["type"]).same(record.plain()["v"], case["expect"]), case["why"]
        assert not record.problems


@pytest.mark.parametrize("name", ["price-stale-jsonld", "stock-stale-jsonld"])
def test_stale_structured_data_is_a_warning(name, extract):
    [warning] = record_of(CASES[name], extract).warnings
    assert "structured data says" in warning.reason
