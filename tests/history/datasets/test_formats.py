import csv
from decimal import Decimal

import duckdb
import pytest

from webmend.history.datasets.formats import PART_ROWS, Sheet
from webmend.operate.export import write
from webmend.project.schema import Field

FIELDS = {
    "name": Field(type="text"),
    "price": Field(type="price"),
    "count": Field(type="integer"),
    "sizes": Field(type="decimal", many=True),
    'a "tag"': Field(type="text", many=True),
}


def sheet(*records):
    return Sheet([record | {"_meta": {"stale": True}} for record in records], FIELDS, ["stale"])


def as_csv(tmp_path, *records):
    write(sheet(*records), tmp_path / "out.csv", "csv")
    with (tmp_path / "out.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def as_parquet(tmp_path, *records):
    write(sheet(*records), path := tmp_path / "it's.parquet", "parquet")
    return duckdb.connect().execute("FROM read_parquet(?)", [str(path)]).fetchall()


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@SUM(A1)", "\t=1", " \r\n=1", "＝1", "\ufeff=1"]
)
def test_text_that_starts_like_a_formula_is_marked_as_text_in_any_column(tmp_path, text):
    [row] = as_csv(tmp_path, {"name": text, "price": text + "x", "unknown": text})
    assert (row["name"], row["price"], row["unknown"]) == (f"'{text}", f"'{text}x", f"'{text}")


def test_csv_leaves_numbers_and_other_text_as_they_are(tmp_path):
    name = 'Café, "2-in-1"\nline'
    [row] = as_csv(tmp_path, {"name": name, "price": "-1.10", "count": -3, "sizes": ["1", "2"]})
    assert list(row.values()) == [name, "-1.10", "-3", '["1", "2"]', "", "true"]


def test_parquet_has_the_schemas_types_and_rounds_nothing(tmp_path):
    full = {"name": "=0123", "price": "0.123456", "count": 7, "sizes": ["1.5"], 'a "tag"': ["x,'y"]}
    assert as_parquet(tmp_path, full, {}) == [
        ("=0123", Decimal("0.123456"), 7, [Decimal("1.5")], ["x,'y"], True),
        (None, None, None, None, None, True),
    ]


def test_values_from_before_a_change_of_type_are_kept_as_text(tmp_path):
    [row] = as_parquet(tmp_path, {"count": "a few", "sizes": "one"})
    assert row[2:4] == ("a few", "one")


def test_no_records_still_give_the_columns(tmp_path):
    assert as_parquet(tmp_path) == as_csv(tmp_path) == []
    assert (tmp_path / "out.csv").read_text().startswith('"name","price"')


def test_the_last_of_many_records_still_decides_the_columns(tmp_path):
    many = [{"price": "0.123456", "count": 1}, *[{"price": "1.5", "count": 2}] * PART_ROWS]
    rows = as_parquet(tmp_path, *many, {"price": "2", "count": "a few", "new": "x"})
    assert len(rows) == PART_ROWS + 2
    assert rows[0] == (None, Decimal("0.123456"), "1", None, None, None, True)
    assert rows[-1] == (None, Decimal(2), "a few", None, None, "x", True)
