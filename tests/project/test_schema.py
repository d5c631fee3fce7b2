import pytest
from pydantic import ValidationError

from webmend.project.schema import Field, Schema


def unless(**excuses):
    price = {"type": "price", "required": {"unless": excuses}}
    return {"fields": {"price": price, "stock": {"type": "availability"}}}


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ({"key": ["sku"]}, "no field 'sku'"),
        ({"fields": {"_meta": {"type": "text"}}}, "is taken"),
        ({"fields": {"a": {"type": "money"}}}, "no type 'money'"),
        (unless(stok="out_of_stock"), "no field 'stok'"),
        (unless(stock="sold_out"), "no availability is 'sold_out'"),
    ],
)
def test_a_wrong_schema_is_refused(written, problem):
    with pytest.raises(ValidationError, match=problem):
        Schema.model_validate(written)


@pytest.mark.parametrize(
    ("stock", "required"), [("preorder", False), ("in_stock", True), (None, True)]
)
def test_unless_excuses_only_the_listed_values(stock, required):
    schema = Schema.model_validate(unless(stock=["out_of_stock", "preorder"]))
    assert schema.fields["price"].required_in({"stock": stock}) is required


def test_a_meaning_has_the_name_and_not_what_is_ruled_out():
    field = {"type": "price", "description": "The list price, not the shipping fee"}
    meaning = Schema.model_validate({"fields": {"wasPrice": field}}).fields["wasPrice"].meaning
    assert meaning == "was price; the list price, "


def test_a_truth_value_excuses_a_field_as_a_schema_writes_it():
    field = Field(type="text", required={"unless": {"listed": ["false"]}})
    assert [field.required_in({"listed": value}) for value in (False, True)] == [False, True]
