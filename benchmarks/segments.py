"""One query over the ledger that a long, busy crawl leaves, with and without its merging.

python benchmarks/segments.py [--hours 3] [--pages-a-second 50]
"""

import argparse
import json
import os
import sys
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

from costs import Cost, run_python

# To write every batch would take many minutes, so this many are written and then used in turn.
# That is more rows than a row group holds, so the repeats do not help compression.
WRITTEN = 300
QUERY = """SELECT outcome, count(*) AS pages, round(avg(seconds), 3) AS seconds
    FROM attempts GROUP BY ALL ORDER BY ALL"""


def write_batches(pages: int) -> None:
    """Write batches as a crawl's journal does: one a second, with a segment for each table."""
    from webmend.history.ledger import Ledger
    from webmend.history.tables import Attempt, Item, Visit

    def rows_of(n: int) -> list:
        page = {"attempt": uuid.uuid4().hex, "run": "run", "site": "shop", "family": "product"}
        page["url"] = f"https://shop.example/p/{n}"
        record = {"sku": f"OAK-{n:07}", "name": f"Oak stool {n}", "price": f"{n % 900}.50"}
        record["description"] = " ".join(uuid.uuid4().hex[:6] for _ in range(40))
        found = {name: [f"p.{name} div.buy", "", "", "words 2"] for name in record}
        ending = {"outcome": "valid", "reason": "it has content", "seconds": n % 97 / 100}
        return [
            Attempt(**page, **ending, engine="http", engine_version="1", status=200),
            Visit(**page, content_type="text/html", version=1, records=1),
            Item(**page, version=1, state="delivered", record=record, fingerprints=found),
        ]

    ledger = Ledger(Path(".webmend").resolve())
    for first in range(0, WRITTEN * pages, pages):
        ledger.add(*(row for n in range(first, first + pages) for row in rows_of(n)))


def crawl(batches: int, merge: bool) -> None:
    """Add the written batches to a new ledger, and merge when a crawl's journal would."""
    from webmend.crawl.journal import MERGE_EVERY
    from webmend.history.ledger import Ledger
    from webmend.history.retention import merge_if_crowded
    from webmend.history.tables import Attempt, Event, Item, Visit

    ledger, source = (Ledger(Path(at, ".webmend").resolve()) for at in (".", "../written"))
    ledger.add(Event(kind="started", reason="a crawl has DuckDB open, whether or not it merges"))
    written = {table: source.segments.of(table) for table in (Attempt, Visit, Item)}
    for batch in range(1, batches + 1):
        for table, paths in written.items():
            os.link(paths[batch % WRITTEN], ledger.folder / table.table / f"{batch:09}.parquet")
        # The last merge is left out, so that the query meets the ledger at its worst.
        if merge and batch % MERGE_EVERY == 0 and batch < batches:
            merge_if_crowded(ledger)


def step(call: str, folder: Path) -> Cost:
    """Run one of the functions above in a process of its own."""
    (folder / "spiders").mkdir(parents=True)
    code = f"import sys; sys.path.insert(0, {str(Path(__file__).resolve().parent)!r})"
    return run_python(folder, "-c", f"{code}; import segments; segments.{call}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=3)
    parser.add_argument("--pages-a-second", type=int, default=50)
    given = parser.parse_args()
    batches = round(given.hours * 3600)
    ledgers = {
        "not merged": (batches, False),
        "merged": (batches, True),
        "merged, a tenth as long": (batches // 10, True),
    }
    print("| Ledger | Segments | Query: CPU seconds | MB | Writer: CPU seconds | MB |")
    print("|---|--:|--:|--:|--:|--:|")
    queries, writers = [], []
    with TemporaryDirectory() as scratch:
        step(f"write_batches({given.pages_a_second})", Path(scratch, "written"))
        for name, (count, merge) in ledgers.items():
            folder = Path(scratch, name)
            writers.append(step(f"crawl({count}, {merge})", folder))
            queries.append(run_python(folder, "-m", "webmend", "sql", "--json", QUERY))
            if json.loads((folder / "out").read_text())[0]["pages"] != count * given.pages_a_second:
                sys.exit(f"rows are missing or repeated in the ledger that is {name}")
            segments = sum(1 for _ in folder.glob(".webmend/ledger/*/*.parquet"))
            costs = (f"{c.cpu_seconds:.1f} | {c.megabytes:.0f}" for c in (queries[-1], writers[-1]))
            print(f"| {name} | {segments} | {' | '.join(costs)} |", flush=True)
    (slow, fast, _), (idle, merging, shorter) = queries, writers
    print(
        f"\nWith merging, the query takes {fast.cpu_seconds / slow.cpu_seconds:.3f} of the CPU "
        f"time and {fast.megabytes / slow.megabytes:.3f} of the memory, start-up included.\n"
        f"Merging takes {(merging.cpu_seconds - idle.cpu_seconds) / batches:.1%} of one core, "
        f"and {merging.megabytes / idle.megabytes:.2f} times the writer's memory.\n"
        f"Ten times as long a crawl merges in {merging.megabytes / shorter.megabytes:.2f} "
        "times the memory."
    )


if __name__ == "__main__":
    main()
