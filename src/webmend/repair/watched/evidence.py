"""The pages that a watched callback's case is decided on."""

from webmend.extract.results import FOLLOW
from webmend.history.cases import Case
from webmend.repair.harvest import Harvest
from webmend.repair.mending import Evidence
from webmend.repair.watched.output import Output
from webmend.repair.watched.standin import stand_in

CHANGED_PAGES = 10


def gather_watched(case: Case, now: Harvest, baseline: Harvest | None) -> Evidence:
    """Its targets are only those that a stand-in for the callback's selectors explains."""
    before = Output(now.family, baseline.run if baseline else "")
    links = [target for target in case.targets if target.startswith(FOLLOW)]
    known = stand_in(before.schema, before.examples(), [*before.schema.fields, *links])
    named = {url for alarm in case.alarms for url in alarm.urls}
    known_urls = {example.page.url for example in known.examples}
    visits = sorted((v for v in now.kept if v.url in named), key=lambda v: v.url not in known_urls)
    targets = [target for target in known.targets if target in case.targets]
    return Evidence(known.extractor, targets, known.examples, now.pages(visits[:CHANGED_PAGES]))
