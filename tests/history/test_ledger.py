import random
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import make_dataclass, replace

import duckdb
import pytest

from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Run, now

WRITER = """
import sys
from pathlib import Path
from webmend.history.ledger import Ledger
from webmend.history.locks import lock
from webmend.history.tables import Event

ledger, name = Ledger(Path(sys.argv[1])), sys.argv[2]
for number in range(10**6):
    ledger.add(Event(kind=name, reason=str(number)))
    print(number, flush=True)
    if number % 3 == 2:
        with lock(ledger.state, "tidy"):
            ledger.query("SELECT count(*) FROM events")
            ledger.segments.merge(Event, ledger.segments.of(Event))
"""


@pytest.fixture
def ledger(tmp_path):
    return Ledger(tmp_path / "it's state")


def test_rows_come_back_as_they_went_in(ledger):
    event = Event(kind="alarm", reason="'; DROP TABLE events; --", detail={"price": ["£1", None]})
    ledger.add(event)
    assert ledger.rows(Event, "reason = ?", event.reason) == [event]


def test_a_runs_last_row_replaces_its_first(ledger):
    started = Run(run="r1", site="shop", started=now())
    ledger.add(started)
    ledger.add(replace(started, time=now(), state="complete"))
    assert [run.state for run in ledger.rows(Run)] == ["complete"]


def test_any_duckdb_client_sees_the_ledger_while_it_grows(ledger):
    ledger.add(Event(kind="a", reason=""))
    with duckdb.connect(ledger.state / "ledger.duckdb") as client:
        ledger.add(Event(kind="b", reason=""))
        assert client.execute("SELECT count(*) FROM events").fetchall() == [(2,)]


def test_a_column_that_a_later_release_added_is_passed_over(ledger):
    later = make_dataclass("Later", [("extra", int, 1)], bases=(Event,), frozen=True, kw_only=True)
    ledger.add(Event(kind="a", reason=""))
    ledger.segments.write(later, [later(kind="b", reason="")])
    assert [event.kind for event in ledger.rows(Event)] == ["a", "b"]


def test_a_moved_ledger_opens(ledger, tmp_path):
    ledger.add(Event(kind="a", reason=""))
    moved = Ledger(shutil.move(ledger.state, tmp_path / "elsewhere"))
    assert len(moved.rows(Event)) == 1
    with duckdb.connect(moved.state / "ledger.duckdb", read_only=True) as client:
        assert client.execute("SELECT kind FROM events").fetchall() == [("a",)]


def test_a_wrong_query_names_the_tables(ledger):
    with pytest.raises(UsageError, match="the tables are runs, attempts"):
        ledger.ask("SELECT * FROM atempts")


def test_a_damaged_segment_is_set_aside_and_the_rest_is_read(ledger):
    for kind in "abc":
        ledger.add(Event(kind=kind, reason=""))
    victim = ledger.segments.of(Event)[1]
    victim.write_bytes(victim.read_bytes()[:50])
    assert [event.kind for event in ledger.rows(Event)] == ["a", "c"]
    assert victim.with_suffix(".damaged").exists()


def test_a_later_format_is_refused(ledger):
    ledger.add(Event(kind="a", reason=""))
    (ledger.folder / "format.json").write_text('{"format": 2}')
    with pytest.raises(UsageError, match="upgrade webmend"):
        ledger.rows(Event)


@pytest.mark.slow
def test_killing_writers_in_the_midst_of_compactions_loses_and_doubles_nothing(ledger):
    chance, acknowledged = random.Random(8), set()
    for turn in range(3):
        writers = {
            name: subprocess.Popen(
                [sys.executable, "-c", WRITER, ledger.state, name], stdout=subprocess.PIPE
            )
            for name in (f"a{turn}", f"b{turn}")
        }
        for name, writer in writers.items():
            with writer:
                lines = [writer.stdout.readline() for _ in range(3)]
                time.sleep(chance.random() / 4)
                writer.kill()
                acknowledged |= {(name, str(int(n))) for n in [*lines, *writer.stdout]}
        found = [(event.kind, event.reason) for event in ledger.rows(Event)]
        assert acknowledged <= set(found)
        assert len(found) == len(set(found))


@pytest.mark.parametrize("folder", ["site=other", "shop [old]", "a*", "why?"])
def test_a_folders_name_is_neither_a_partition_nor_a_glob(tmp_path, folder):
    Ledger(tmp_path / "another").add(Event(kind="foreign", reason=""))
    ledger, event = Ledger(tmp_path / folder), Event(kind="alarm", reason="", site="shop")
    ledger.add(event)
    ledger.segments.merge(Event, ledger.segments.of(Event))
    assert ledger.rows(Event) == [event]


def test_half_a_surrogate_pair_loses_no_row(ledger):
    ledger.add(Event(kind="alarm", reason="é\ud83d", detail={"name": "é\ud83d"}))
    assert [(row.reason, row.detail) for row in ledger.rows(Event)] == [("é?", {"name": "é?"})]


def test_large_queries_spill_outside_the_project(ledger):
    _, [[folder]] = ledger.ask("SELECT current_setting('temp_directory')")
    assert folder.startswith(tempfile.gettempdir())
