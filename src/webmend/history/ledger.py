"""The ledger is a set of DuckDB views over Parquet segments.

A DuckDB file admits one writer and then no reader. Segments let any number of crawls write while
anyone reads, and a batch that has been appended survives `kill -9`.
"""

import json
import os
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

import duckdb

from webmend.errors import UsageError
from webmend.history.database import BATCH, connection, cursor, lean_cursor
from webmend.history.segments import Segments, columns, reading
from webmend.history.spool import batches, ordered, spooled
from webmend.history.tables import TABLES, Json, Row, Visit
from webmend.project.files import write_atomically

FORMAT = 1
COLUMNS = {table.table: list(columns(table)) for table in TABLES}
SEGMENT_ROWS = 4000
R = TypeVar("R", bound=Row)
T = TypeVar("T")
Result = tuple[list[str], list[list[Any]]]  # column names, and rows


@dataclass(frozen=True)
class Ledger:
    state: Path

    @property
    def folder(self) -> Path:
        return self.state / "ledger"

    @property
    def segments(self) -> Segments:
        return Segments(self.folder)

    @property
    def is_writable(self) -> bool:
        return not self.folder.exists() or os.access(self.folder, os.W_OK)

    def add(self, *rows: Row) -> None:
        """Write one segment for each table among the rows. They are on disk when this returns."""
        self._prepare()
        by_table: dict[type[Row], list[Row]] = defaultdict(list)
        for row in rows:
            by_table[type(row)].append(row)
        # The run's row is written last, so a run that reads as ended has all its other rows.
        for table in sorted(by_table, key=TABLES.index, reverse=True):
            self.segments.write(table, by_table[table])

    def add_many(self, rows: Iterable[Row]) -> None:
        """Write any number of rows, a segment at a time. A crash may leave only the first ones."""
        for batch in batches(rows, SEGMENT_ROWS):
            self.add(*batch)

    @contextmanager
    def connect(
        self, *tables: type[Row], lean: bool = False
    ) -> Iterator[duckdb.DuckDBPyConnection]:
        """Open a connection with a view for each of the given tables, or for all tables."""
        self._prepare()
        steady = self.segments.frozen() if self.is_writable else self.segments.unchanged()
        with steady, (lean_cursor if lean else cursor)() as opened:
            for table in tables or TABLES:
                opened.execute(f"CREATE TEMP VIEW {self._view(table)}")
            yield opened

    def query(self, sql: str, *parameters: object) -> list[dict[str, Any]]:
        """Run SQL over the tables that it names. JSON columns come back as data."""
        return self._select(dict, sql, parameters)

    def spool(
        self, sql: str, *parameters: object, make: Callable[..., Any] = dict
    ) -> Sequence[Any]:
        """Run a query with any number of rows. `make` is called with each one's columns by name.

        To stay in little memory, the SQL must sort only a few rows, and join small sides last.
        """

        def collect(names: list[str], rows: Iterator[list[Any]]) -> Sequence[Any]:
            return spooled(_made(make, names, rows))

        return self._run(_named_in(sql), sql, parameters, collect, lean=True)

    def rows(
        self, table: type[R], where: str = "true", *parameters: object, without: Container[str] = ()
    ) -> list[R]:
        """Return a table's rows, oldest first. Values go in `parameters`, never in `where`."""
        return self._select(table, f"{_selecting(table, where, without)} ORDER BY time", parameters)

    def visits(self, where: str, *parameters: object) -> Sequence[Visit]:
        """Return any number of visits, oldest first, without what only a crawl needs of them."""
        sql = _selecting(Visit, where, without=("frontier", "validators"))
        visits = self.spool(sql, *parameters, make=_brief_visit)
        return ordered(visits, lambda visit: (visit.time.timestamp(),))

    def ask(self, sql: str) -> Result:
        """Run a user's own query, and report any error in it as a UsageError."""
        try:
            if not duckdb.extract_statements(sql):
                raise duckdb.ParserException("the query is empty")
            return self._run(TABLES, sql, (), lambda names, rows: (names, list(rows)))
        except duckdb.Error as error:
            fix = f"the tables are {', '.join(t.table for t in TABLES)}; try DESCRIBE attempts"
            raise UsageError(str(error), fix) from None

    def _select(self, make: Callable[..., T], sql: str, parameters: Sequence[object]) -> list[T]:
        def collect(names: list[str], rows: Iterator[list[Any]]) -> list[T]:
            return list(_made(make, names, rows))

        return self._run(_named_in(sql), sql, parameters, collect)

    def _run(
        self,
        tables: Sequence[type[Row]],
        sql: str,
        parameters: Sequence[object],
        collect: Callable[[list[str], Iterator[list[Any]]], T],
        *,
        lean: bool = False,
    ) -> T:
        try:
            with self.connect(*tables, lean=lean) as opened:
                opened.execute(sql, parameters)
                return collect([column[0] for column in opened.description or ()], _rows(opened))
        except (duckdb.ParserException, duckdb.BinderException, duckdb.CatalogException):
            raise
        except duckdb.Error:
            if not [path for table in tables for path in self.segments.set_aside_damaged(table)]:
                raise
        return self._run(tables, sql, parameters, collect, lean=lean)

    def _view(self, table: type[Row]) -> str:
        view = f"{table.table} AS SELECT * FROM {reading(self.segments.pattern(table))}"
        if key := table.latest_by:
            view += f" QUALIFY row_number() OVER (PARTITION BY {key} ORDER BY time DESC) = 1"
        return view

    def _prepare(self) -> None:
        """Create a new ledger, or update one that was moved or has gained columns."""
        stamp, views = self.folder / "format.json", self.state / "ledger.duckdb"
        expected = {"format": FORMAT, "folder": str(self.folder), "tables": COLUMNS}
        try:
            found = json.loads(stamp.read_bytes()) if stamp.exists() else {}
        except ValueError:
            raise UsageError("is damaged", "delete it, and it is written again", stamp) from None
        if found == expected and views.exists():
            return
        if found.get("format", FORMAT) != FORMAT:
            raise UsageError("written by a later release", "upgrade webmend", stamp)
        if found.get("tables") == COLUMNS and not self.is_writable:
            return  # It is mounted elsewhere, which matters only to the file of views.
        for table in TABLES:
            self.segments.write(table, [])
        with TemporaryDirectory() as scratch:  # DuckDB cannot write to a path with a `?`.
            with connection(built := Path(scratch, views.name)) as opened:
                for table in TABLES:
                    opened.execute(f"CREATE VIEW {self._view(table)}")
            write_atomically(views, built.read_bytes())
        # A project that only uses the add-on has no rule of its own to keep this out of git.
        write_atomically(self.state / ".gitignore", b"*\n")
        write_atomically(stamp, json.dumps(expected).encode())


def _selecting(table: type[Row], where: str, without: Container[str]) -> str:
    """Columns are selected by name, since a later release may add more."""
    names = ", ".join(f'"{column}"' for column in columns(table) if column not in without)
    return f"SELECT {names} FROM {table.table} WHERE {where}"


def _brief_visit(*, problems: Json, **row: Any) -> Visit:
    """Keep the first problem of each kind, as a listing may have the same one in every row."""
    first: dict[tuple[str, str], Json] = {}
    for problem in problems or ():
        first.setdefault((problem["field"], problem["check"]), problem)
    return Visit(**row, problems=list(first.values()) or None)


def _named_in(sql: str) -> list[type[Row]]:
    return [table for table in TABLES if table.table in sql]


def _made(make: Callable[..., T], names: list[str], rows: Iterator[list[Any]]) -> Iterator[T]:
    return (make(**dict(zip(names, row, strict=True))) for row in rows)


def _rows(opened: duckdb.DuckDBPyConnection) -> Iterator[list[Any]]:
    """Yield the rows a batch at a time, so that a large result is never held twice."""
    is_json = [str(column[1]) == "JSON" for column in opened.description or ()]
    while batch := opened.fetchmany(BATCH):
        for row in batch:
            yield [json.loads(v) if v and j else v for v, j in zip(row, is_json, strict=True)]
