"""One example fits many selectors. These pages punish the obvious one."""

import json

import pytest
import yaml

from webmend.extract import Extractor
from webmend.learn.induction.layouts import learn_layout
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Schema
from webmend.project.selectors import Selectors
from webmend.scout.inputs.examples import KnownRecord

NAMES = ["Ada", "Bram", "Cleo", "Dev", "Enid", "Finn"]
TITLES = ["Oak chair", "Elm desk", "Ash stool", "Yew bench", "Fir shelf", "Box chest"]


def page(body, number=0):
    text = (
        body if body[0] in "[{" else f"<html lang='en-GB'><body><main>{body}</main></body></html>"
    )
    kind = "application/json" if body[0] in "[{" else "text/html"
    return Page(f"http://127.0.0.1/item/{number + 10}", text.encode(), kind)


def learnt(fields, bodies, *records, key=()):
    """Learn from the first page's records, and return the result with what it reads on all."""
    schema = Schema(key=list(key), fields=yaml.safe_load(fields))
    pages = [page(body, number) for number, body in enumerate(bodies)]
    typed = [KnownRecord(pages[0].url, one).typed(schema, "en-GB").values for one in records]
    result = learn_layout(schema, [Example(pages[0], typed)], "en-GB", pages[1:])
    extractor = Extractor(schema, Selectors(layouts=[result.layout]), "en-GB")
    return result, [record.plain() for one in pages for record in extractor(one).records]


def column(records, name):
    return [record[name] for record in records]


@pytest.mark.parametrize("typed", ["2024-06-10", "June 10, 2024", "2024-06-10 09:30"])
def test_a_date_matches_a_time_that_has_more(typed):
    bodies = [f"<time datetime='2024-06-1{n}T09:30:15+02:00'>Summer</time>" for n in range(4)]
    _, records = learnt("at: {type: datetime}", bodies, {"at": typed})
    assert column(records, "at") == [f"2024-06-1{n}T09:30:15+02:00" for n in range(4)]


def test_another_day_is_no_match():
    bodies = ["<h1>A</h1><time datetime='2024-06-11T09:30'>Summer</time>"]
    result, _ = learnt("at: {type: datetime}", bodies, {"at": "2024-06-10"})
    assert "'2024-06-10' was not found" in result.faults["at"]


@pytest.mark.parametrize(
    ("markup", "field", "expected"),
    [
        ("<a rel='tag'># {name}</a>", "{type: text}", "{name}"),
        ("<p class='by'>Posted on 3 May 2024 by {name} in News</p>", "{type: text}", "{name}"),
        ("<p>{name} | 1{n} March 2024 | 4 min</p>", "{type: date}", "2024-03-1{n}"),
        ("<p>#{n}7 opened 12 days ago</p>", "{type: text}", "{n}7"),
        ("<h2>‘{name}’ – part {n}</h2>", "{type: text}", "‘{name}’ – part {n}"),
    ],
)
def test_a_value_is_cut_from_the_words_around_it(markup, field, expected):
    bodies = [markup.format(name=name, n=n + 1) for n, name in enumerate(NAMES)]
    wanted = [expected.format(name=name, n=n + 1) for n, name in enumerate(NAMES)]
    typed = wanted[0].replace("‘", "'").replace("’", "'").replace("–", "-")
    assert column(learnt(f"x: {field}", bodies, {"x": typed})[1], "x") == wanted


@pytest.mark.parametrize("first", [["oak"], ["oak", "old"]])
def test_a_list_in_one_text_is_split(first):
    tags = [first, ["elm", "new", "big"], ["ash"], ["yew", "fir"]]
    bodies = [f"<h1>A</h1><p class='tags'>{', '.join(some)}</p>" for some in tags]
    _, records = learnt("tags: {type: text, many: true}", bodies, {"tags": first})
    assert column(records, "tags") == tags


def test_a_whole_title_beats_one_that_is_cut_on_other_rows():
    names = ["Mug", "Kettle with a matching stand", "Jug", "Teapot with six matching cups"]
    cards = "".join(
        f"<li><a title='{name}' href='/p/{n}'>{name if len(name) < 9 else name[:9] + '…'}</a>"
        f"<b>£{n + 3}.00</b></li>"
        for n, name in enumerate(names)
    )
    fields = "{name: {type: text}, price: {type: price}}"
    _, records = learnt(fields, [f"<ul>{cards}</ul>"], {"name": "Mug", "price": "3.00"})
    assert column(records, "name") == names


@pytest.mark.parametrize("wrapper", ["<div class='text'>{}</div>", "<h1>Notes</h1>{}"])
def test_a_text_of_one_paragraph_may_have_more_elsewhere(wrapper):
    sentence = "The {} was planed by hand, and then oiled three times over the winter."
    texts = [[sentence.format(title) for title in TITLES[n : 2 * n + 1]] for n in range(3)]
    bodies = [wrapper.format("".join(f"<p>{one}</p>" for one in some)) for some in texts]
    _, records = learnt("body: {type: text}", bodies, {"body": texts[0][0]})
    assert column(records, "body") == [" ".join(some) for some in texts]


def table(heads, rows):
    cells = "".join(f"<tr>{''.join(f'<td>{c}</td>' for c in row)}</tr>" for row in rows)
    return f"<table><tr>{''.join(f'<th>{head}</th>' for head in heads)}</tr>{cells}</table>"


def test_two_fields_with_one_value_are_told_apart_by_their_heads():
    rows = [(title, NAMES[n], NAMES[2 * n % 6]) for n, title in enumerate(TITLES)]
    fields = "{title: {type: text}, owner: {type: text}, reporter: {type: text}}"
    known = {"title": TITLES[0], "owner": "Ada", "reporter": "Ada"}
    result, records = learnt(fields, [table(["Title", "Reporter", "Owner"], rows)], known)
    assert [(r["title"], r["reporter"], r["owner"]) for r in records] == rows
    assert result.layout.fields["owner"].column == "Owner"


def test_a_choice_that_nothing_settles_is_left_open():
    rows = [(title, NAMES[n], NAMES[2 * n % 6]) for n, title in enumerate(TITLES)]
    fields, known = "{title: {type: text}, who: {type: text}}", {"title": TITLES[0], "who": "Ada"}
    result, _ = learnt(fields, [table(["Title", "Left", "Right"], rows)], known)
    assert "fits two selectors" in result.faults["who"]


@pytest.mark.parametrize(
    "blank", ["<span class='note none'>No note</span>", "<span class='note own'>—</span>"]
)
def test_a_placeholder_is_no_value(blank):
    notes = ["Planed", "Oiled", None, "Waxed", None, "Sanded"]
    rows = "".join(
        f"<li><b>{title}</b> {blank if note is None else f'<span class={own!r}>{note}</span>'}</li>"
        for own in ["note own"]
        for title, note in zip(TITLES, notes, strict=True)
    )
    fields = "{title: {type: text}, note: {type: text, required: false}}"
    _, records = learnt(fields, [f"<ul>{rows}</ul>"], {"title": TITLES[0], "note": "Planed"})
    assert column(records, "note") == notes


def test_a_heading_outside_the_rows_belongs_to_its_own_group():
    groups = "".join(
        f"<section><h2>{room}</h2><ul>"
        + "".join(f"<li><b>{TITLES[n]}</b> <i>{NAMES[n]}</i></li>" for n in numbers)
        + "</ul></section>"
        for room, numbers in (("Hall", (0, 1, 2)), ("Study", (3, 4, 5)))
    )
    fields = "{room: {type: text}, title: {type: text}, maker: {type: text}}"
    _, records = learnt(fields, [groups], {"room": "Hall", "title": TITLES[0], "maker": "Ada"})
    assert column(records, "room") == ["Hall"] * 3 + ["Study"] * 3


def test_an_example_that_is_alone_on_its_page_may_still_be_a_row():
    comment = "<div class='comment'><b>{0}</b><p>Thanks from {0}.</p></div>"
    bodies = [
        f"<h1>{TITLES[n]}</h1>{''.join(map(comment.format, NAMES[n : 2 * n + 1]))}"
        for n in range(3)
    ]
    fields = "{post: {type: text}, author: {type: text}, text: {type: text}}"
    known = {"post": TITLES[0], "author": "Ada", "text": "Thanks from Ada."}
    _, records = learnt(fields, bodies, known)
    assert column(records, "post") == [TITLES[n] for n in (0, 1, 1, 2, 2, 2)]


def test_a_label_beats_a_position_where_a_row_is_missing():
    def facts(n):
        pairs = [("Wood", TITLES[n][:3])] * (n % 2 == 0) + [("Maker", NAMES[n])]
        return "<table>" + "".join(f"<tr><th>{k}</th><td>{v}</td></tr>" for k, v in pairs)

    fields = "made_of: {type: text, required: false}"
    _, records = learnt(fields, list(map(facts, range(6))), {"made_of": "Oak"})
    assert column(records, "made_of") == ["Oak", None, "Ash", None, "Fir", None]


def test_rows_of_json_may_be_arrays():
    body = json.dumps({"rows": [[n, title] for n, title in enumerate(TITLES, 40)]})
    _, records = learnt(
        "{id: {type: integer}, title: {type: text}}", [body], {"id": 41, "title": TITLES[1]}
    )
    assert column(records, "title") == TITLES


def test_an_id_that_only_the_address_has():
    bodies = [f"<h1>{title}</h1>" for title in TITLES]
    fields = "{id: {type: integer}, title: {type: text}}"
    _, records = learnt(fields, bodies, {"id": 10, "title": TITLES[0]})
    assert column(records, "id") == list(range(10, 16))


@pytest.mark.parametrize("at", [0, 3, 5])
def test_a_record_of_two_table_rows_gets_the_values_of_its_own_second_row(at):
    wanted = [
        {"name": name, "title": title, "price": f"{n + 11}.50", "stock": ["Sold", "Here"][n % 2]}
        for n, (name, title) in enumerate(zip(NAMES, TITLES, strict=True))
    ]
    rows = "".join(
        f"<tr class='a'><td>{one['name']}</td><td>{one['title']}</td></tr>"
        f"<tr><td class='p'>£{one['price']}</td><td class='s'>{one['stock']}</td></tr>"
        for one in wanted
    )
    fields = "{name: {type: text}, title: {type: text}, price: {type: price}, stock: {type: text}}"
    _, records = learnt(fields, [f"<h1>All</h1><table>{rows}</table>"], wanted[at], key=["name"])
    assert records == wanted
