import os

from webmend.crawl.journal import Journal
from webmend.history.ledger import Ledger
from webmend.history.tables import Event
from webmend.project.files import write_atomically


def test_the_content_is_synced_before_the_rename_and_the_folders_after(tmp_path, monkeypatch):
    path, synced = tmp_path / "new" / "file", []
    monkeypatch.setattr(
        os, "fsync", lambda one: synced.append((os.fstat(one).st_ino, path.exists()))
    )
    write_atomically(path, b"content")
    file, folder, top = (one.stat().st_ino for one in (path, path.parent, tmp_path))
    assert synced == [(file, False), (folder, True), (top, True)]


def test_a_long_crawl_merges_its_segments_and_loses_no_row(tmp_path):
    journal = Journal(ledger := Ledger(tmp_path))
    for number in range(70):
        journal.add(Event(kind="note", reason=str(number)))
        journal.flush()
    journal.close()
    assert len(ledger.segments.of(Event)) == 11
    assert [event.reason for event in ledger.rows(Event)] == list(map(str, range(70)))
