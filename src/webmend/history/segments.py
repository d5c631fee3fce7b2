"""The ledger is stored as immutable Parquet segments, in one folder for each table."""

import glob
import json
import logging
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any, get_args

import duckdb
from filelock import ReadWriteLock

from webmend.errors import UsageError
from webmend.history.database import ROW_GROUP, connection, cursor, lean_connection
from webmend.history.tables import Json, Row
from webmend.project.files import replacing, sync, write_atomically

SQL_TYPES = {bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", datetime: "TIMESTAMPTZ", Json: "JSON"}
# This file has every column and no rows: an empty glob is an error, and old segments lack columns.
BLANK = "0-columns.parquet"

log = logging.getLogger(__name__)


def columns(table: type[Row]) -> dict[str, str]:
    def sql_type(annotation: Any) -> str:
        kinds = (annotation, *get_args(annotation))
        return next((SQL_TYPES[kind] for kind in kinds if kind in SQL_TYPES), "VARCHAR")

    return {field.name: sql_type(field.type) for field in fields(table)}


def reading(*paths: Path) -> str:
    """Return the SQL that reads these files. Their names may be globs; folder names are literal."""
    files = ", ".join(_quoted(Path(glob.escape(str(path.parent)), path.name)) for path in paths)
    return f"read_parquet([{files}], union_by_name = true, hive_partitioning = false)"


@dataclass(frozen=True)
class Segments:
    folder: Path

    def pattern(self, table: type[Row]) -> Path:
        return self.folder / table.table / "*.parquet"

    def of(self, table: type[Row]) -> list[Path]:
        paths = (self.folder / table.table).glob("*.parquet")
        return sorted(path for path in paths if path.name != BLANK)

    def write(self, table: type[Row], rows: Sequence[Row]) -> None:
        kinds = columns(table)
        definition = ", ".join(f'"{column}" {kind}' for column, kind in kinds.items())
        values = [[_cell(getattr(row, c), kind) for c, kind in kinds.items()] for row in rows]
        path = self._new_path(table) if rows else self.folder / table.table / BLANK
        with cursor() as writing, replacing(path) as scratch:
            writing.execute(f"CREATE TEMP TABLE batch ({definition})")
            with writing.appender("batch") as appender:
                appender.append_rows(values)
            _copy(writing, "batch", scratch)

    def merge(
        self, table: type[Row], paths: list[Path], keep: str = "true", *values: object
    ) -> None:
        """Replace some segments by one that holds those of their rows for which `keep` is true.

        A journal makes the swap atomic: whoever finds one left by a crash finishes it.
        """
        merged = self._new_path(table)
        staged = merged.with_suffix(".staged")
        source = reading(self.folder / table.table / BLANK, *paths)
        with lean_connection() as merging, replacing(staged) as scratch:
            rows = f"(SELECT * FROM {source} WHERE {keep})"
            _copy(merging, rows, scratch, *values, options=f", {ROW_GROUP}")
        names = [path.relative_to(self.folder).as_posix() for path in (staged, *paths)]
        with closing(self._lock()) as lock, lock.write_lock():
            self._finish_swap()
            write_atomically(self._journal, json.dumps(names).encode())
            self._finish_swap()

    @contextmanager
    def frozen(self) -> Iterator[None]:
        """Keep segments from being replaced inside this block. New ones may still be added."""
        with closing(self._lock()) as lock:
            while True:
                with lock.read_lock():
                    if not self._journal.exists():
                        yield
                        return
                with lock.write_lock():
                    self._finish_swap()

    @contextmanager
    def unchanged(self) -> Iterator[None]:
        """Stand in for `frozen` where no lock can be taken: a read that a swap crossed is void."""
        before = list(self.folder.glob("*/*.parquet"))
        was_swapping = self._journal.exists()
        yield
        if was_swapping or self._journal.exists() or not all(map(Path.exists, before)):
            fix = "run this again, or run `webmend tidy` where the folder can be written"
            raise UsageError("was being compacted while it was read", fix, self.folder)

    def set_aside_damaged(self, table: type[Row]) -> list[Path]:
        """Rename unreadable segments, since one would fail every query and so every crawl."""
        damaged = []
        with connection() as checking:
            for path in self.of(table):
                try:
                    checking.execute(
                        f"SELECT max(hash(row)) FROM {reading(path)} AS row"
                    ).fetchall()
                except duckdb.Error:
                    damaged.append(path.replace(path.with_suffix(".damaged")))
                    log.warning("%s cannot be read, and is left out from now on", damaged[-1])
        return damaged

    @property
    def _journal(self) -> Path:
        return self.folder / "swap.json"

    def _finish_swap(self) -> None:
        if not self._journal.exists():
            return
        staged, *replaced = (self.folder / name for name in json.loads(self._journal.read_bytes()))
        if staged.exists():
            staged.replace(staged.with_suffix(".parquet"))
        for path in replaced:
            path.unlink(missing_ok=True)
        sync(staged.parent)  # The journal must outlast the swap, also in a power cut.
        self._journal.unlink(missing_ok=True)

    def _lock(self) -> ReadWriteLock:
        return ReadWriteLock(self.folder / "swap.lock", is_singleton=False)

    def _new_path(self, table: type[Row]) -> Path:
        return self.folder / table.table / f"{time.time_ns()}-{uuid.uuid4().hex[:8]}.parquet"


def _copy(
    source: duckdb.DuckDBPyConnection, rows: str, path: Path, *values: object, options: str = ""
) -> None:
    try:
        target = f"{_quoted(path)} (FORMAT parquet, COMPRESSION zstd{options})"
        source.execute(f"COPY {rows} TO {target}", values)
    except duckdb.IOException as error:
        raise OSError(f"cannot write the ledger: {error}") from None


def _cell(value: Any, kind: str) -> Any:
    if kind == "JSON" and value is not None:
        value = json.dumps(value, ensure_ascii=False)
    if isinstance(value, str) and not value.isascii():  # A lone surrogate would fail the batch.
        return value.encode(errors="replace").decode()
    return value


def _quoted(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"
