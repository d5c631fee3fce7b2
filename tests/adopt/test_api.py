"""The public names, and the values that a callback's items are taken for."""

import json
import subprocess
import sys
from dataclasses import dataclass
from datetime import date
from decimal import Decimal

import pytest
from parsel import Selector as Document
from scrapy.http import HtmlResponse

import webmend
from tests.support.projects import write
from webmend.history.calls import restored, saved, snapshot
from webmend.project.selectors import Selector
from webmend.repair.spiders.suggestions import recipe
from webmend.repair.watched.output import flattened, type_of

FILES = {
    "schema.yaml": "fields: {name: {type: text}, price: {type: price}}",
    "v1.yaml": "layouts: [{fields: {name: //h1, price: //p}, follow: {next: //a/@href}}]",
}
URL = "https://shop.example/p/1"


@pytest.mark.parametrize("folder", ["anywhere", "selectors/shop/product"])
def test_extracts_from_a_string_whatever_its_markup_claims(tmp_path, folder):
    write(tmp_path / folder, FILES)
    html = '<meta charset="latin-1"><h1>Théière</h1><p>£12.50</p><a href="2">Next</a>'
    found = webmend.extract_html(html, tmp_path / folder, url=URL)
    assert found.records == [{"name": "Théière", "price": Decimal("12.50")}]
    assert found.links == {"next": ["https://shop.example/p/2"]}
    assert not list(tmp_path.rglob(".webmend"))


def test_a_record_that_fails_is_a_problem_and_no_record(tmp_path):
    write(tmp_path, FILES)
    found = webmend.extract_html("<h1>Pot</h1><del><p>£12.50</p></del>", tmp_path, url=URL)
    assert found.records == []
    assert [problem.field for problem in found.problems] == ["price"]


def test_wrong_use_says_how_to_fix_it(tmp_path):
    with pytest.raises(webmend.UsageError, match="holds no selector version"):
        webmend.extract_html("<p>", tmp_path / "missing", url=URL)
    with pytest.raises(webmend.UsageError, match="unknown locale 'german'"):
        webmend.extract_html("<p>", tmp_path, url=URL, locale="german")
    with pytest.raises(webmend.UsageError, match="ADDONS"):
        webmend.managed(HtmlResponse(URL))


@pytest.mark.slow
def test_extraction_imports_no_scrapy():
    code = "import sys; from webmend import extract_html; sys.exit('scrapy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_snapshot_uses_nothing_up():
    @dataclass
    class Offer:
        price: Decimal
        sizes: object

    sizes = (size for size in "SM")
    item = {"offers": [Offer(Decimal("1.10"), sizes)], "rating": float("nan"), "raw": "\ud800"}
    assert snapshot(item) == {
        "offers": [{"price": "1.10", "sizes": "<generator>"}],
        "rating": None,
        "raw": "?",
    }
    assert list(sizes) == ["S", "M"]


def test_nested_and_padded_values_are_flattened():
    item = {"name": ["\n", " Big\n pot "], "offers": [{"price": 1}, {"price": 2}], "note": ""}
    assert dict(flattened(item)) == {"name": ["Big pot"], "offers.price": [1, 2], "note": []}


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("price", [8.0, 21.7], "price"),
        ("was", ["£8.00", "1.299,00 €"], "price"),
        ("sku", ["0123", "0456"], "text"),
        ("sku", ["ABC 123", "ABD 456"], "text"),
        ("model", ["RTX 4070", "RTX 4080"], "text"),
        ("code", ["0123", "0456"], "text"),
        ("shelf", ["0123", "0456"], "text"),
        ("coffee", ["No 5", "No 7"], "text"),
        ("reviews", ["12", "7"], "integer"),
        ("rating", [4.5, 4], "decimal"),
        ("stock", [12, 0], "integer"),
        ("stock", ["In stock (3 available)", "Sold out"], "availability"),
        ("sold_out", [True, False], "availability"),
        ("photo", ["/a.jpg", "https://shop.example/b"], "url"),
        ("added", ["2026-01-31"], "datetime"),
    ],
)
def test_types_are_learnt_from_names_and_values(name, values, kind):
    assert type_of(name, values) == kind


@pytest.mark.parametrize(
    ("selector", "expected"),
    [
        ("//p", "Ref. A1"),
        ("//p/@id", "ref"),
        ("normalize-space(//p)", "Ref. A1"),
        ({"css": "#ref", "regex": r"Ref\. (\S+)"}, "A1"),
        ({"css": "p::attr(id)"}, "ref"),
        ({"in": "//script", "json": "offer.price"}, 12.5),
    ],
)
def test_a_recipe_is_python_that_gives_the_value(selector, expected):
    page = Document('<p id="ref"> Ref. <b>A1</b></p><script>{"offer": {"price": 12.5}}</script>')
    python = recipe(Selector.model_validate(selector), many=False)
    assert eval(python, {"response": page}) == expected


def test_a_callbacks_inputs_come_back_from_json_with_their_secrets_masked():
    plain = {"author": "Ann", "day": date(2030, 1, 2), "by_id": {1: (Decimal("2.5"), {"a"})}}
    secret = {"cookies": {"id": "1f2e"}, "api_key": "k", "next": "http://a.example/?token=abc"}
    stored = json.dumps(saved(plain | secret | {"loader": object()}))
    assert restored(json.loads(stored)) == plain | {
        "cookies": {"id": "REDACTED"},
        "api_key": "REDACTED",
        "next": "http://a.example/?token=REDACTED",
        "loader": None,
    }


def test_a_stored_input_cannot_name_code_to_run(tmp_path):
    value = {"file": str(tmp_path / "made"), "mode": "w"}
    assert restored({"$type": "item", "class": "io:open", "value": value}) == value
    assert not (tmp_path / "made").exists()
