"""Write records as JSON Lines, CSV or Parquet."""

import csv
import io
import json
import shutil
import tempfile
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from webmend.history.database import ROW_GROUP, lean_connection
from webmend.history.spool import batches
from webmend.project.schema import Field

META_TYPES = {"version": "BIGINT", "fetched_at": "TIMESTAMPTZ"}
META_TYPES |= {"stale": "BOOLEAN", "suspect": "BOOLEAN"}
PART_ROWS = 2000


@dataclass(frozen=True)
class Sheet:
    records: Sequence[Mapping[str, Any]]
    fields: Mapping[str, Field]
    meta: Sequence[str]  # the `_meta` keys that get a column in CSV and Parquet

    def columns(self) -> list["Column"]:
        """Name the columns, and give each the type that fits all of its values."""
        names = dict.fromkeys(self.fields)
        types = {name: field.column_type([]) for name, field in self.fields.items()}
        deciding: dict[str, list[Any]] = {name: [] for name in self.fields}
        for batch in batches(self.records):
            names |= {name: None for record in batch for name in record}
            for name, field in self.fields.items():
                # Only values that have changed the type need to be looked at again.
                values = deciding[name] + [record.get(name) for record in batch]
                if (found := field.column_type(values)) != types[name]:
                    types[name], deciding[name] = found, values
        own = [Column(name, types.get(name)) for name in names if name != "_meta"]
        return own + [Column(f"_{name}", META_TYPES.get(name), name) for name in self.meta]


@dataclass(frozen=True)
class Column:
    name: str
    sql_type: str | None  # None means text.
    meta_key: str | None = None

    def cell(self, record: Mapping[str, Any]) -> str | None:
        holder = record.get("_meta", {}) if self.meta_key else record
        value = holder.get(self.meta_key or self.name)
        return value if isinstance(value, str | None) else json.dumps(value, ensure_ascii=False)

    def csv_cell(self, record: Mapping[str, Any]) -> str | None:
        cell = self.cell(record)
        return _escape_formula(cell) if self.sql_type in (None, "VARCHAR") else cell


def write_jsonl(sheet: Sheet, file: BinaryIO) -> None:
    for record in sheet.records:
        file.write(json.dumps(record, ensure_ascii=False).encode(errors="replace") + b"\n")


def write_csv(sheet: Sheet, file: BinaryIO) -> None:
    columns = sheet.columns()
    text = io.TextIOWrapper(file, "utf-8", errors="replace", newline="")
    writer = csv.writer(text, quoting=csv.QUOTE_ALL)
    writer.writerow(_escape_formula(column.name) for column in columns)
    writer.writerows([column.csv_cell(record) for column in columns] for record in sheet.records)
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
    with lean_connection() as database, tempfile.TemporaryDirectory() as folder:
        # A table keeps all of its rows in memory, so each batch goes to a file of its own.
        database.execute(f"CREATE TABLE batch ({definition})")
        parts: list[str] = []
        for batch in chain([[]], batches(sheet.records, PART_ROWS)):
            with database.appender("batch") as appender:
                appender.append_rows([[c.cell(record) for c in columns] for record in batch])
            parts.append(f"{folder}/{len(parts)}.parquet")
            database.execute("COPY batch TO ? (FORMAT parquet)", [parts[-1]])
            database.execute(f"CREATE OR REPLACE TABLE batch ({definition})")
        path = Path(folder) / "sheet.parquet"
        whole = f"SELECT {select} FROM read_parquet($1, hive_partitioning = false)"
        database.execute(f"COPY ({whole}) TO $2 (FORMAT parquet, {ROW_GROUP})", [parts, str(path)])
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
