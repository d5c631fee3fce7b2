"""A ticket list is redesigned. Its lists, its recurring words and its known rows are evidence."""

import json
from dataclasses import replace

import pytest

from tests.support.outfitter import NOW, THEN
from webmend.extract import Extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.results import RepairEvidence

TEAMS, TAGS = ("Design", "Support", "Billing"), ("crash", "docs", "speed", "login")
WORDS = ("Export", "Search", "Upload", "Editor", "Mirror")
SCHEMA = {
    "key": ["ref"],
    "fields": {
        "ref": {"type": "text"},
        "title": {"type": "text"},
        "owner": {"type": "text", "required": False},
        "tags": {"type": "text", "many": True, "required": False},
    },
}
HTML = {"rows": "//li", "fields": {"ref": "./b", "title": "./q", "owner": "./i", "tags": "./u"}}
JSON = {"rows": {"json": "tickets"}, "fields": {name: {"json": name} for name in SCHEMA["fields"]}}


def ticket(n):
    return {
        "ref": f"T-{300 + n}",
        "title": f"{WORDS[n % 5]} fails after {n + 2} tries",
        "owner": TEAMS[n % 3],
        "tags": [TAGS[(n + step) % 4] for step in range(1 + n % 3)],
    }


def old_list(tickets):
    row = "<li><b>{ref}</b> <q>{title}</q> <i>{owner}</i> {0}</li>"
    return "".join(row.format("".join(f"<u>{x}</u>" for x in t["tags"]), **t) for t in tickets)


def table(*columns):
    """A column is its head, and a function from a ticket to its cell."""
    columns = (("Ref", lambda t: t["ref"]), ("Title", lambda t: t["title"]), *columns)
    columns += (("Tags", lambda t: ", ".join(f"<a href='/tag'>{x}</a>" for x in t["tags"])),)
    heads = "".join(f"<th>{head}" for head, _ in columns)
    return lambda tickets: (
        f"<table><tr>{heads}</tr>"
        + "".join("<tr>" + "".join(f"<td>{cell(t)}" for _, cell in columns) for t in tickets)
    )


def page(design, numbers, time=NOW):
    content = design([ticket(n) for n in numbers])
    if isinstance(content, dict):
        return Page("http://desk.test/", json.dumps(content).encode(), "application/json", time)
    return Page("http://desk.test/", f"<h1>Tickets</h1>{content}".encode(), "text/html", time)


def repaired(layout, old, new, numbers):
    """Return the repair, and what it reads of tickets that it never saw."""
    reader = Extractor(Schema(**SCHEMA), Selectors(layouts=[layout]))
    known_good = [Example(page(old, range(12), THEN), [ticket(n) for n in range(12)])]
    changed = [page(new, numbers)]
    targets = list(broken_targets(reader, known_good, changed))
    result = mend(RepairEvidence(reader, targets, known_good, changed), [BuiltinProposer()])
    reader = replace(reader, selectors=result.candidate or reader.selectors)
    records = [record.plain() for record in reader(page(new, range(50, 62))).records]
    return result, sorted(records, key=lambda record: record["ref"] or "")


def another_team(t):
    return TEAMS[(TEAMS.index(t["owner"]) + 1) % 3]


UNSEEN = [ticket(n) for n in range(50, 62)]


def test_a_list_keeps_all_its_items():
    design = table(("Owner", lambda t: t["owner"]))
    assert repaired(HTML, old_list, design, range(20, 32))[1] == UNSEEN


def test_known_rows_tell_two_like_columns_apart():
    design = table(("Asked by", another_team), ("With", lambda t: t["owner"]))
    assert repaired(HTML, old_list, design, range(2, 14))[1] == UNSEEN


def test_a_column_that_is_gone_is_not_replaced_by_another_of_recurring_words():
    design = table(("Region", lambda t: ("North", "Coast", "Valley")[int(t["ref"][2:]) % 3]))
    _, records = repaired(HTML, old_list, design, range(20, 32))
    assert records == [t | {"owner": None} for t in UNSEEN]


def api(change):
    return lambda tickets: {"tickets": list(map(change, tickets))}


def with_roles(kind):
    def change(t):
        roles = [{"type": kind(1), "name": t["owner"]}, {"type": kind(2), "name": another_team(t)}]
        rest = {name: value for name, value in t.items() if name != "owner"}
        return rest | {"roles": roles[:: -1 if len(t["tags"]) == 2 else 1]}

    return api(change)


def by_owner(tickets):
    return {"teams": {team: [t for t in tickets if t["owner"] == team] for team in TEAMS}}


@pytest.mark.parametrize(
    "shape",
    [with_roles(int), with_roles(lambda n: {"code": "ab"[n - 1]}), by_owner],
    ids=["numbered kinds", "nested kinds", "several lists"],
)
def test_json_is_repaired(shape):
    assert repaired(JSON, api(dict), shape, range(2, 14))[1] == UNSEEN


def test_a_json_list_may_get_shorter():
    assert repaired(JSON, api(dict), lambda tickets: {"found": tickets}, range(4))[1] == UNSEEN


def test_a_key_that_contradicts_the_known_rows_is_not_taken():
    def change(t):
        return {name: t[name] for name in ("ref", "title", "tags")} | {"owner2": another_team(t)}

    _, records = repaired(JSON, api(dict), api(change), range(2, 14))
    assert {record["owner"] for record in records} == {None}
