import pytest
from pydantic import ValidationError

from webmend.project.selectors import Selector, Selectors


@pytest.mark.parametrize(
    ("written", "problem"),
    [
        ("//p[", "invalid XPath"),
        ("p.price > b[", "invalid XPath"),
        ("//p[contians(., 'a')]", "no function contians"),
        ("document('/tmp/a.xml')", "no function document"),
        ("//p[unparsed-text('a')]", "no function unparsed-text"),
        ("//p" * 400, "at most 1000"),
        ({"css": "p >"}, "invalid CSS"),
        ({"json": "a..b"}, "invalid JMESPath"),
        ({"regex": "(a"}, "invalid regex"),
        ({"css": "p", "xpath": "//p"}, "one source"),
        ({}, "one source"),
        ({"in": "//script", "regex": "a"}, "where JSON is"),
        ({"json": "a", "scale": 0}, "greater than 0"),
    ],
)
def test_a_wrong_selector_is_refused(written, problem):
    with pytest.raises(ValidationError, match=problem):
        Selector.model_validate(written)


@pytest.mark.parametrize(
    "written", ["//p[contains(., 'f(x)')]", {"css": "p", "regex": "a"}, {"in": "//i", "json": "a"}]
)
def test_a_selector_is_written_back_as_it_was(written):
    assert Selector.model_validate(written).model_dump(by_alias=True) == written


def test_a_field_must_be_in_the_schema():
    with pytest.raises(ValidationError, match="no field 'prize'"):
        data = {"layouts": [{"fields": {"prize": "//p"}}]}
        Selectors.model_validate(data, context={"fields": ["price"]})
