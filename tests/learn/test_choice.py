"""Of two answers that say the same, the more exact one is chosen."""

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
