"""Of two answers, one may be only the other with the template's words around it."""

import pytest

from tests.support.outfitter import NOW, THEN, reader_of
from webmend.learn.padding import is_padded
from webmend.learn.profile import Profile
from webmend.learn.ranking import Ranking
from webmend.learn.targets import scopes_for
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector

STEPS = ["Warm the pot.", "Add the leaves.", "Pour and wait."]


def padded(old_steps, starts, outer="//li", inner="//li/p"):
    reader = reader_of({"fields": {"steps": "//dd"}}, {"steps": {"type": "text", "many": True}})
    old = "<h1>Toast</h1>" + "".join(f"<dd>{step}</dd>" for step in old_steps)
    new = "<title>Tea | The Kitchen</title><h1>Tea</h1>" + "".join(
        f"<li>{start} <p>{step}</p></li>" for start, step in zip(starts, STEPS, strict=True)
    )
    before = Page("http://cook.test/toast", old.encode(), "text/html", THEN)
    after = Page("http://cook.test/tea", new.encode(), "text/html", NOW)
    examples = [Example(before, [{"steps": old_steps}])]
    profile = Profile.of("steps", reader, examples)
    ranking = Ranking(profile, scopes_for(profile.target, reader, examples, [after]))
    return is_padded(*(ranking.consider(Selector(xpath=x), 0) for x in (outer, inner)), profile)


@pytest.mark.parametrize(
    ("old_steps", "starts", "expected"),
    [
        (["Slice it.", "Grill it."], ["Step 1", "Step 2", "Step 3"], True),
        (["Step 1 Slice it.", "Step 2 Grill it."], ["Step 1", "Step 2", "Step 3"], False),
        (["Slice it.", "Grill it."], ["First,", "Then", "At last,"], False),
    ],
    ids=["the template's words", "words that the old values had", "the record's own words"],
)
def test_words_before_each_item(old_steps, starts, expected):
    assert padded(old_steps, starts) is expected


def test_a_title_is_the_headline_with_the_name_of_the_site():
    assert padded(["Toast"], ["", "", ""], "//title", "//h1")
    assert not padded(["Toast"], ["", "", ""], "//h1", "//title")
