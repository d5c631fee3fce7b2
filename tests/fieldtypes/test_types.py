"""Field types hold all that is particular to them."""

import ast
import re
from datetime import datetime
from pathlib import Path

import pytest

import webmend
from tests.page.test_answers import AMOUNTS
from webmend.extract import Extractor
from webmend.fieldtypes import built_in_types
from webmend.page import Page
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Selectors

SOURCE = Path(webmend.__file__).parent


def record_of(body, kind, xpath):
    page = Page("https://shop.example/p/1", body.encode(), "text/html; charset=utf-8")
    schema = Schema.model_validate({"fields": {"v": {"type": kind, "required": False}}})
    selectors = Selectors.model_validate({"layouts": [{"fields": {"v": xpath}}]})
    return Extractor(schema, selectors)(page).records[0]


@pytest.mark.slow
def test_no_code_outside_the_types_asks_for_a_types_name():
    names = "|".join(built_in_types())
    asking = re.compile(rf"(field\w*|\])\.type (==|!=|in|not in) \(?'({names})'")
    modules = (path for path in SOURCE.rglob("*.py") if "fieldtypes" not in path.parts)
    assert asking.search(ast.unparse(ast.parse('field.type in ("url", "text")')))
    assert [p.name for p in modules if asking.search(ast.unparse(ast.parse(p.read_text())))] == []


@pytest.mark.parametrize(("kind", "zero"), [("price", "£0"), ("integer", "0"), ("decimal", "0.0")])
def test_a_struck_out_zero_keeps_its_finding(kind, zero):
    [problem] = record_of(f"<h1>Kettle</h1><del>{zero}</del>", kind, "//del").problems
    assert (problem.check, problem.reason[-13:]) == ("semantics", "is struck out")


@pytest.mark.parametrize("amount", AMOUNTS)
def test_another_products_card_is_known_in_any_currency(amount):
    cards = "".join(
        f'<li><a href="/p/{n}"><img src="/{n}.jpg">Mug</a><b class="cost">{amount}</b></li>'
        for n in (2, 3)
    )
    record = record_of(f"<main><h1>Kettle</h1><ul>{cards}</ul></main>", "price", "//b")
    assert "another product's card" in record.problems[0].reason


@pytest.mark.parametrize(
    ("shown", "expected"),
    [
        ("2026-04-20T12:43", True),
        ("2026-04-20T17:13", True),
        ("2026-04-20T12:50", False),
        ("2026-04-21T11:43", False),
        ("2026-04-20T12:43+00:00", False),
    ],
)
def test_a_local_time_restates_a_moment(shown, expected):
    moment = datetime.fromisoformat("2026-04-20T11:43:46+00:00")
    assert Field(type="datetime").kind.restates(datetime.fromisoformat(shown), moment) is expected
