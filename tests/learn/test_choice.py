"""The choice prefers the more exact of two answers, and doubts a part of a counted list."""

import json
from dataclasses import replace

import pytest

from tests.support.outfitter import NOW, THEN, reader_of
from webmend.learn.choice import choose
from webmend.learn.profile import Profile
from webmend.learn.ranking import Ranking
from webmend.learn.targets import scopes_for
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.selectors import Selector

MOMENT = "2026-01-06T08:39:42+00:00"


def ranking_of(name, field, old, new):
    """Rank a field's places on a new page, given an old page that held it in <dd>."""
    reader = reader_of({"fields": {name: "//dd"}}, {name: field})
    before = Page("http://cook.test/old", old.encode(), "text/html", THEN)
    after = Page("http://cook.test/new", new.encode(), "text/html", NOW)
    examples = [Example(before, [reader(before).records[0].plain()])]
    profile = Profile.of(name, reader, examples)
    return Ranking(profile, scopes_for(profile.target, reader, examples, [after]))


def scored(ranking, xpath, *, cost, score):
    candidate = ranking.consider(Selector(xpath=xpath), cost)
    return replace(candidate, hits=[candidate.hits[0]._replace(score=score)])


@pytest.mark.parametrize("local", ["2026-01-06 08:39", "2026-01-06 09:39"])
def test_a_time_keeps_its_zone_although_a_local_time_is_cheaper_to_select(local):
    old = "<h1>Toast</h1><dd>2025-03-01T10:00:00+00:00</dd>"
    new = f'<h1>Tea</h1><p class="published"><i>{local}</i></p><p class="published"><b>{MOMENT}</b>'
    ranking = ranking_of("published", {"type": "datetime"}, old, new)
    alike = [scored(ranking, "//i", cost=0, score=5), scored(ranking, "//b", cost=1, score=5)]
    assert choose(ranking, alike).winner.hits[0].value.value.isoformat() == MOMENT


@pytest.mark.parametrize(("listed", "chosen"), [(4, None), (2, "//li[@class='tight']")])
def test_a_part_of_a_list_is_not_chosen_when_the_pages_data_counts_more_items(listed, chosen):
    names = ["flour", "sugar", "eggs", "milk"]
    data = json.dumps({"@type": "Recipe", "ingredients": names[:listed]})
    old = "<h1>Toast</h1><dl><dd>2 slices bread<dd>10g butter</dl>"
    new = f"""<h1>Cake</h1><script type="application/ld+json">{data}</script><ul>
        <li class="tight">250g flour<li>2 eggs<li class="tight">75g sugar<li>1 cup milk</ul>"""
    ranking = ranking_of("ingredients", {"type": "text", "many": True}, old, new)
    part = scored(ranking, "//li[@class='tight']", cost=1, score=5)
    whole = scored(ranking, "//li", cost=1, score=3)
    winner = choose(ranking, [part, whole]).winner
    assert (winner and winner.selector.xpath) == chosen
