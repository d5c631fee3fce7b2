from decimal import Decimal
from operator import itemgetter
from pathlib import Path

import pytest

from webmend.errors import UsageError
from webmend.history.pages import PageFile
from webmend.history.spool import Spool, distinct, grouped, indexed, ordered, spooled, where
from webmend.history.tables import Visit

ROWS = [("é", 2), ("z", 1), ("é", 1), ("Z", 5), ("z", 1, "again"), ("", -3)]


@pytest.fixture(autouse=True, params=[1, 1000], ids=["on disk", "in memory"])
def in_memory(request, monkeypatch):
    monkeypatch.setattr("webmend.history.spool.IN_MEMORY", request.param)


def test_a_spool_reads_like_a_list_also_between_appends():
    spool = Spool(ROWS[:2])
    assert spool[1] == ROWS[1]
    for row in ROWS[2:]:
        spool.append(row)
    assert (list(spool), spool[-1], spool[1:3], len(spool)) == (ROWS, ROWS[-1], ROWS[1:3], 6)
    for outside in (6, -7):
        with pytest.raises(IndexError):
            spool[outside]


def test_only_many_values_go_to_disk(monkeypatch):
    monkeypatch.setattr("webmend.history.spool.IN_MEMORY", 3)
    assert spooled(range(3)) == [0, 1, 2]
    assert isinstance(spooled(range(4)), Spool) and list(spooled(range(4))) == [0, 1, 2, 3]


def test_a_page_is_not_taken_for_lost_when_the_temporary_folder_fails(tmp_path, monkeypatch):
    monkeypatch.setattr("webmend.history.spool.IN_MEMORY", 1)
    with (tmp_path / "run.pages").open("wb") as file:
        for attempt in "ab":
            PageFile.write(file, attempt, "text/html", b"<p>Kept")
    place = {"attempt": "a", "run": "run", "site": "shop", "family": "product", "url": "http://a/"}
    visit, pages = Visit(**place, content_type="text/html", version=1), PageFile(Path(file.name))
    with monkeypatch.context() as patch, pytest.raises(UsageError, match=r"(?s)gone.*TMPDIR"):
        patch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
        pages.page_of(visit)
    assert pages.page_of(visit).body == b"<p>Kept"


def test_sorting_is_stable_and_agrees_with_pythons():
    assert list(ordered(spooled(ROWS), itemgetter(0, 1))) == sorted(ROWS, key=itemgetter(0, 1))


def test_a_selection_can_be_selected_from():
    positive = where(spooled(ROWS), lambda row: row[1] > 0)
    assert where(positive, lambda row: row[0] == "z")[1:] == [("z", 1, "again")]


def test_groups_are_of_equal_keys_and_not_of_equal_hashes():
    assert hash(-1) == hash(-2)
    values = spooled([Decimal("9.5"), -1, -2, Decimal("9.50"), -1, None])
    groups = [list(map(str, group)) for group in grouped(values, lambda value: value)]
    assert groups == [["9.5", "9.50"], ["-1", "-1"], ["-2"], ["None"]]


def test_an_index_agrees_with_a_dict():
    pairs = [(-1, "a"), (-2, "the same hash"), ("b", "b"), (-1, "a again"), (None, "none")]
    index, expected = indexed(pairs), dict(pairs)
    assert list(index.items()) == list(expected.items()) and len(index) == 4
    assert [index[key] for key in (None, -2, -1)] == ["none", "the same hash", "a again"]
    assert "c" not in index and {"b", "c"} - index.keys() == {"c"}


def test_distinct_values_keep_their_order():
    assert list(distinct("mississippi")) == list("misp")
    assert list(distinct("mississippi", beyond="sxx")) == list("mip")
    assert not distinct("") and not list(grouped([], str))
