"""The choice prefers the more exact of two answers, and never takes a part of a list."""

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


@pytest.mark.parametrize("local", ["2026-01-06 08:39", "2026-01-06 09:39"])
def test_a_time_keeps_its_zone_although_a_local_time_is_cheaper_to_select(local):
    reader = reader_of({"fields": {"published": "//dd"}}, {"published": {"type": "datetime"}})
    old = b"<h1>Toast</h1><dd>2025-03-01T10:00:00+00:00</dd>"
    new = f'<h1>Tea</h1><p class="published"><i>{local}</i></p><p class="published"><b>{MOMENT}</b>'
    before = Page("http://cook.test/toast", old, "text/html", THEN)
    after = Page("http://cook.test/tea", new.encode(), "text/html", NOW)
    examples = [Example(before, [reader(before).records[0].plain()])]
    profile = Profile.of("published", reader, examples)
    ranking = Ranking(profile, scopes_for(profile.target, reader, examples, [after]))
    tried = [ranking.consider(Selector(xpath=x), cost) for x, cost in (("//i", 0), ("//b", 1))]
    alike = [replace(one, hits=[one.hits[0]._replace(score=5)]) for one in tried]
    assert choose(ranking, alike).winner.hits[0].value.value.isoformat() == MOMENT


@pytest.mark.parametrize(("listed", "chosen"), [(4, None), (2, "//li[@class='tight']")])
def test_a_part_of_a_list_is_not_chosen_when_the_pages_data_counts_more_items(listed, chosen):
    schema = {"ingredients": {"type": "text", "many": True}}
    reader = reader_of({"fields": {"ingredients": "//dd"}}, schema)
    names = ["flour", "sugar", "eggs", "milk"]
    data = json.dumps({"@type": "Recipe", "ingredients": names[:listed]})
    new = f"""<h1>Cake</h1><script type="application/ld+json">{data}</script><ul>
        <li class="tight">250g flour<li>2 eggs<li class="tight">75g sugar<li>1 cup milk</ul>"""
    old = b"<h1>Toast</h1><dl><dd>2 slices bread<dd>10g butter</dl>"
    before = Page("http://cook.test/toast", old, "text/html", THEN)
    after = Page("http://cook.test/cake", new.encode(), "text/html", NOW)
    examples = [Example(before, [reader(before).records[0].plain()])]
    profile = Profile.of("ingredients", reader, examples)
    ranking = Ranking(profile, scopes_for(profile.target, reader, examples, [after]))
    tried = []
    for xpath, score in (("//li[@class='tight']", 5), ("//li", 3)):
        one = ranking.consider(Selector(xpath=xpath), 1)
        tried.append(replace(one, hits=[one.hits[0]._replace(score=score)]))
    winner = choose(ranking, tried).winner
    assert (winner and winner.selector.xpath) == chosen
