"""The ledger: immutable Parquet segments that DuckDB writes and queries.

A DuckDB file admits one writer and then no reader. Segments let any number of crawls write while
anyone reads, and a batch that has been appended survives `kill -9`.
"""

import json
import time
import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, get_args

import duckdb

from webmend.errors import UsageError
from webmend.history.tables import TABLES, Json, Row
from webmend.project.files import replacing, write_atomically

FORMAT = 1
SQL_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", datetime: "TIMESTAMPTZ", Json: "JSON"}
R = TypeVar("R", bound=Row)


@dataclass(frozen=True)
class Ledger:
    state: Path

    @property
    def folder(self) -> Path:
        return self.state / "ledger"

    def append(self, rows: Iterable[Row]) -> None:
        """Write one segment for each table among the rows. They are on disk when this returns."""
        self._prepare()
        by_table: dict[type[Row], list[Row]] = defaultdict(list)
        for row in rows:
            by_table[type(row)].append(row)
        # A run's last row goes last, so that a run which reads as ended is whole.
        for table in sorted(by_table, key=TABLES.index, reverse=True):
            self._write(table, by_table[table], f"{time.time_ns()}-{uuid.uuid4().hex[:8]}")

    def add(self, *rows: Row) -> None:
        self.append(rows)

    @contextmanager
    def connect(self, *tables: type[Row]) -> Iterator[duckdb.DuckDBPyConnection]:
        """A connection with a view for each of the tables, or for all."""
        self._prepare()
        with _connection() as connection:
            self._create_views(connection, tables or TABLES)
            yield connection

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        """Run SQL over the tables that it names. JSON columns come back as data."""
        named = [table for table in TABLES if table.table in sql]
        with self.connect(*named) as connection:
            columns, rows = _fetch(connection, sql, parameters)
        return [dict(zip(columns, row, strict=True)) for row in rows]

    def ask(self, sql: str) -> tuple[list[str], list[list[Any]]]:
        """The columns and rows of a user's own query."""
        with self.connect() as connection:
            try:
                return _fetch(connection, sql, ())
            except duckdb.Error as error:
                fix = f"the tables are {', '.join(t.table for t in TABLES)}; try DESCRIBE attempts"
                raise UsageError(str(error), fix) from None

    def rows(self, table: type[R], where: str = "true", *parameters: object) -> list[R]:
        """A table's rows, oldest first. Values go in `parameters`, never in `where`."""
        sql = f"SELECT * FROM {table.table} WHERE {where} ORDER BY time"
        return [table(**row) for row in self.query(sql, *parameters)]

    def _write(self, table: type[Row], rows: Sequence[Row], name: str) -> None:
        columns = _columns(table)
        definition = ", ".join(f'"{column}" {kind}' for column, kind in columns.items())
        values = [[_cell(getattr(row, c), kind) for c, kind in columns.items()] for row in rows]
        path = self.folder / table.table / f"{name}.parquet"
        with _writer().cursor() as connection, replacing(path) as scratch:
            connection.execute(f"CREATE TEMP TABLE batch ({definition})")
            with connection.appender("batch") as appender:
                appender.append_rows(values)
            connection.execute(f"COPY batch TO {_quoted(scratch)} (FORMAT parquet)")

    def _create_views(
        self, connection: duckdb.DuckDBPyConnection, tables: Iterable[type[Row]]
    ) -> None:
        for table in tables:
            segments = _quoted(self.folder / table.table / "*.parquet")
            select = f"SELECT * FROM read_parquet({segments}, union_by_name = true)"
            if key := table.latest_by:
                select += f" QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY time DESC) = 1"
            connection.execute(f"CREATE VIEW {table.table} AS {select}")

    def _prepare(self) -> None:
        """Lay out a new ledger, or bring along one that was moved or has gained columns."""
        stamp = self.folder / "format.json"
        views = self.state / "ledger.duckdb"
        wanted = {
            "format": FORMAT,
            "folder": str(self.folder),
            "tables": {table.table: list(_columns(table)) for table in TABLES},
        }
        found = json.loads(stamp.read_bytes()) if stamp.exists() else {}
        if found == wanted and views.exists():
            return
        if found.get("format", FORMAT) != FORMAT:
            raise UsageError("written by a later release", "upgrade webmend", stamp)
        for table in TABLES:  # an empty glob is an error, and this one names every column
            self._write(table, [], "0-columns")
        with replacing(views) as scratch, _connection(scratch) as connection:
            self._create_views(connection, TABLES)
        write_atomically(stamp, json.dumps(wanted).encode())


def _fetch(
    connection: duckdb.DuckDBPyConnection, sql: str, parameters: Sequence[object]
) -> tuple[list[str], list[list[Any]]]:
    rows = [list(row) for row in connection.execute(sql, parameters).fetchall()]
    description = connection.description or []
    for index, (_, kind, *_) in enumerate(description):
        for row in rows if str(kind) == "JSON" else ():
            row[index] = row[index] and json.loads(row[index])
    return [column[0] for column in description], rows


def _connection(path: Path | str = ":memory:") -> duckdb.DuckDBPyConnection:
    return duckdb.connect(path, config={"autoinstall_known_extensions": False})


_writer = cache(_connection)


def _columns(table: type[Row]) -> dict[str, str]:
    def sql_type(annotation: Any) -> str:
        kinds = (annotation, *get_args(annotation))
        return next((SQL_TYPES[kind] for kind in kinds if kind in SQL_TYPES), "VARCHAR")

    return {field.name: sql_type(field.type) for field in fields(table)}


def _cell(value: Any, kind: str) -> Any:
    return json.dumps(value, ensure_ascii=False) if kind == "JSON" and value is not None else value


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
