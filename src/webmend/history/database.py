"""This module opens DuckDB: for quick answers, or for bulk work in little memory."""

import tempfile
import uuid
from functools import cache
from pathlib import Path

import duckdb

BATCH = 500  # rows that pass between DuckDB and Python at a time
# A row group is read and written whole, so its size is the least memory that a scan needs.
ROW_GROUP = "ROW_GROUP_SIZE_BYTES '8MB'"
LEAN = {
    "threads": "1",  # Each has its own buffers.
    "preserve_insertion_order": "false",  # ROW_GROUP needs this. One thread keeps the order anyway.
    # Without these, a join holds only its right side in memory, and no result is kept for reuse.
    "disabled_optimizers": "join_order,build_side_probe_side,common_subplan",
    # Otherwise the allocator keeps hundreds of megabytes that have been freed.
    "allocator_flush_threshold": "1MB",
    "allocator_bulk_deallocation_flush_threshold": "1MB",
}
# Joins and groups spill beyond this limit. Unlike `memory_limit`, it fails no query on long values.
STREAMING = """SET operator_memory_limit = '8MB';
    SET streaming_buffer_size = '256KB'; SET read_ahead_depth = 0"""


def connection(path: Path | str = ":memory:", **settings: str) -> duckdb.DuckDBPyConnection:
    # By default every process would spill into the same folder, `.tmp` in the current one.
    spill = f"{tempfile.gettempdir()}/webmend-{uuid.uuid4().hex}"
    off = dict.fromkeys(("autoinstall_known_extensions", "enable_external_file_cache"), False)
    return duckdb.connect(path, config={**off, "temp_directory": spill, **settings})


def lean_connection(**settings: str) -> duckdb.DuckDBPyConnection:
    return connection(**LEAN, **settings).execute(STREAMING)


_shared, _shared_lean = cache(connection), cache(lean_connection)


def cursor() -> duckdb.DuckDBPyConnection:
    """Return a cursor, which has its own temporary tables and is far cheaper than a connection."""
    return _shared().cursor()


def lean_cursor() -> duckdb.DuckDBPyConnection:
    return _shared_lean().cursor().execute(STREAMING)
