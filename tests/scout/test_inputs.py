import json

import pytest

from webmend.errors import UsageError
from webmend.project.schema import Schema
from webmend.scout.inputs.assignment import Assignment, read_inputs
from webmend.scout.inputs.examples import KnownRecord, read_examples
from webmend.scout.inputs.schemas import read_schema

URL = "http://127.0.0.1/"


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "f").write_text(content if isinstance(content, str) else json.dumps(content))
        return tmp_path / "f"

    return write


def schema_of(**types):
    return Schema(fields={name: {"type": kind} for name, kind in types.items()})


def test_a_json_schema_becomes_dotted_and_typed_fields(file):
    money = {"properties": {"amount": {"type": "number"}, "currency": {}}, "required": ["amount"]}
    properties = {
        "name": {"type": "string"},
        "price": {"$ref": "#/$defs/money"},
        "weight": {"anyOf": [{"type": "number"}, {"type": "null"}]},
        "photos": {"type": "array", "items": {"type": "string", "format": "uri"}},
        "in_stock": {"type": "boolean"},
    }
    record = {"properties": properties, "required": ["name", "price", "weight"]}
    text = json.dumps({"type": "array", "items": record, "$defs": {"money": money}}, indent="\t")
    assert {n: (f.type, f.required, f.many) for n, f in read_schema(file(text)).fields.items()} == {
        "name": ("text", True, False),
        "price.amount": ("price", True, False),
        "price.currency": ("currency", False, False),
        "weight": ("decimal", False, False),
        "photos": ("url", False, True),
        "in_stock": ("availability", False, False),
    }


@pytest.mark.parametrize(
    "content",
    [
        "",
        "[1]",
        "fields: {a: {type: colour}}",
        {"properties": []},
        {"properties": {"a": 1}},
        {"properties": {"a": {"$ref": "#"}}},
        {"properties": {"a": {"$ref": "other.json"}}},
        {"properties": {"_meta": {}}},
        {"anyOf": [{"$ref": "#"}] * 50, "$schema": "any"},
    ],
)
def test_a_bad_schema_is_a_usage_error(file, content):
    with pytest.raises(UsageError) as caught:
        read_schema(file(content))
    assert caught.value.file


@pytest.mark.parametrize(
    ("kind", "given", "locale", "typed"),
    [
        ("price", "1299.50", "de", "1299.50"),
        ("price", "1.299,50 €", "de", "1299.50"),
        ("price", "1.299", "de", "1299"),
        ("price", "$1,299.50", None, "1299.50"),
        ("availability", "Sold out", None, "out_of_stock"),
        ("availability", "preorder", None, "preorder"),
        ("integer", "12 reviews", None, 12),
        ("url", "/a.jpg", None, f"{URL}a.jpg"),
        ("text", " Oak \n Chair", None, "Oak Chair"),
    ],
)
def test_values_may_be_written_as_the_page_shows_them(kind, given, locale, typed):
    assert KnownRecord(URL, {"x": given}).typed(schema_of(x=kind), locale).values == {"x": typed}


def test_examples_may_be_nested_relative_and_several_to_a_page(file):
    text = "- {url: /a, values: [{price: {amount: 1.50}, _meta: {url: b}}, {price.amount: 2}]}"
    assert read_examples(file(text), URL, schema_of(**{"price.amount": "price"})) == [
        KnownRecord(f"{URL}a", {"price.amount": "1.50"}),
        KnownRecord(f"{URL}a", {"price.amount": "2"}),
    ]


def test_a_misspelt_field_is_named_with_its_line(file):
    with pytest.raises(UsageError, match="did you mean 'price'") as caught:
        read_examples(file("- url: /a\n  values:\n    prise: 1"), URL, schema_of(price="price"))
    assert caught.value.line == 3


@pytest.mark.parametrize(
    ("site", "url"), [("../x", URL), ("x", "ftp://127.0.0.1/"), ("x", "http://me:pw@127.0.0.1/")]
)
def test_a_bad_name_or_address_is_refused(site, url):
    with pytest.raises(UsageError):
        Assignment(site, url)


def test_a_password_given_in_place_of_its_variable_is_not_repeated():
    with pytest.raises(UsageError) as caught:
        read_inputs(["password=hunter2"])
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "values",
    [
        "{variants: [{size: S, price: £9}, {size: M, price: null}]}",
        "{variants.size: [S, M], variants.price: [£9, null]}",
    ],
)
def test_a_list_of_objects_becomes_nested_records(file, values):
    variant = {"properties": {"size": {}, "price": {"type": "number"}}, "required": ["size"]}
    schema = read_schema(file({"properties": {"variants": {"type": "array", "items": variant}}}))
    field = schema.fields["variants"]
    assert (field.type, field.many) == ("record", True)
    assert [(f.type, f.required) for f in field.fields.values()] == [
        ("text", True),
        ("price", False),
    ]
    [known] = read_examples(file(f"- {{url: /a, values: {values}}}"), URL, schema)
    assert known.typed(schema, "en-GB").values == {
        "variants": [{"size": "S", "price": "9"}, {"size": "M", "price": None}]
    }
