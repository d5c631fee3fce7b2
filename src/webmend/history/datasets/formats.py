"""Write records as JSON Lines, CSV or Parquet."""

import csv
import io
import json
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

from webmend.history.segments import connection
from webmend.project.schema import Field

META_TYPES = {"version": "BIGINT", "fetched_at": "TIMESTAMPTZ"}
META_TYPES |= {"stale": "BOOLEAN", "suspect": "BOOLEAN"}


@dataclass(frozen=True)
class Sheet:
    records: Sequence[Mapping[str, Any]]
    fields: Mapping[str, Field]
    meta: Sequence[str]  # the `_meta` keys that get a column in CSV and Parquet

    def columns(self) -> list["Column"]:
        names = {**self.fields, **{name: None for record in self.records for name in record}}
        own = [
            _typed(name, [record.get(name) for record in self.records], self.fields.get(name))
            for name in names
            if name != "_meta"
        ]
        return own + [
            Column(
                f"_{name}",
                [r.get("_meta", {}).get(name) for r in self.records],
                META_TYPES.get(name),
            )
            for name in self.meta
        ]


@dataclass(frozen=True)
class Column:
    name: str
    values: list[Any]
    sql_type: str | None = None  # None means text.

    def cells(self) -> list[str | None]:
        return [
            value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)
            for value in self.values
        ]


def _typed(name: str, values: list[Any], field: Field | None) -> Column:
    return Column(name, values, field.column_type(values) if field else None)


def write_jsonl(sheet: Sheet, file: BinaryIO) -> None:
    for record in sheet.records:
        file.write(json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n")


def write_csv(sheet: Sheet, file: BinaryIO) -> None:
    columns = sheet.columns()
    cells = [
        map(_escape_formula, c.cells()) if c.sql_type in (None, "VARCHAR") else c.cells()
        for c in columns
    ]
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(_escape_formula(column.name) for column in columns)
    writer.writerows(zip(*cells, strict=True))
    text.detach()


def _escape_formula(text: str | None) -> str | None:
    """Put an apostrophe before text that a spreadsheet would otherwise run as a formula."""
    visible = (c for c in text or "" if unicodedata.category(c)[0] not in "CZ")
    first = unicodedata.normalize("NFKC", next(visible, ""))
    return f"'{text}" if first in ("=", "+", "-", "@") else text


def write_parquet(sheet: Sheet, file: BinaryIO) -> None:
    columns = sheet.columns()
    definition = ", ".join(f"c{number} VARCHAR" for number in range(len(columns)))
    select = ", ".join(_cast(f"c{number}", column) for number, column in enumerate(columns))
    with connection() as database, tempfile.TemporaryDirectory() as folder:
        database.execute(f"CREATE TABLE sheet ({definition})")
        with database.appender("sheet") as appender:
            appender.append_rows(list(zip(*(column.cells() for column in columns), strict=True)))
        path = Path(folder) / "sheet.parquet"
        database.execute(f"COPY (SELECT {select} FROM sheet) TO ? (FORMAT parquet)", [str(path)])
        with path.open("rb") as written:
            shutil.copyfileobj(written, file)


def _cast(source: str, column: Column) -> str:
    kind, name = column.sql_type or "VARCHAR", column.name.replace('"', '""')
    if kind.startswith("STRUCT"):
        # Unlike a cast, this gives null for a field that an older record does not have.
        structure = json.dumps(kind).replace("'", "''")
        return f"from_json({source}, '{structure}') AS \"{name}\""
    return f'{source}{"::JSON::VARCHAR[]" if kind.endswith("[]") else ""}::{kind} AS "{name}"'


WRITERS: dict[str, Callable[[Sheet, BinaryIO], None]] = {
    "jsonl": write_jsonl,
    "csv": write_csv,
    "parquet": write_parquet,
}
