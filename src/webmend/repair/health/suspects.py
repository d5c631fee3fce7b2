"""This module decides which of a run's records are in doubt, and so stay out of the output."""

from collections.abc import Iterator, Sequence
from itertools import repeat

from webmend.extract.fingerprints import LABEL_CHANGED, UNIT_CHANGED
from webmend.extract.results import FOLLOW
from webmend.history.cases import Alarm
from webmend.history.tables import Suspect
from webmend.repair.health.comparison import Comparison
from webmend.repair.health.drift import DOUBTED, DRIFT
from webmend.repair.health.failures import FAILED_CHECKS
from webmend.repair.health.shifts import VALUES_SHIFTED
from webmend.repair.run_data import FamilyRunData, ItemRow

BROKEN_PAGE = 0.3  # On a page where this share of the rows fail, the others pass by luck.


def suspects(comparison: Comparison, alarms: Sequence[Alarm]) -> Iterator[Suspect]:
    """Yield the records that their own pages put in doubt, and those that an alarm does.

    An alarm spares the values that the baseline confirms, and the pages that have not changed.
    """
    now = comparison.now
    alarms = [a for a in alarms if a.kind == "selectors" and not a.target.startswith(FOLLOW)]
    # Where labels or units show which values have changed, they explain a field's other alarms.
    located = {a.target for a in alarms if a.rule in (LABEL_CHANGED, UNIT_CHANGED)}
    alarms = [a for a in alarms if a.target not in located or a.rule != VALUES_SHIFTED]
    is_compared = alarms and comparison.has_reference
    moved = {
        (item["url"], name)
        for item, changed in (comparison.changed_fields() if is_compared else ())
        for name in changed
        if {"place", "label"} & set(comparison.novelties(item, name))
    }

    def doubts(alarm: Alarm, item: ItemRow, changed: set[str]) -> bool:
        name, visit = alarm.target, now.visits.get(item["url"])
        if any(
            (item["url"], field) in moved and item["record"][field] is not None for field in changed
        ):
            return True
        if alarm.rule == FAILED_CHECKS:
            return bool(changed and visit and visit.quarantined >= BROKEN_PAGE * visit.rows)
        if name not in changed or alarm.rule == LABEL_CHANGED:
            return False
        if alarm.rule == UNIT_CHANGED:
            # Only a day past the twelfth shows the new order. The other dates are the misread ones.
            return now.schema.fields[name].kind.needs_country
        if alarm.rule in (DRIFT, DOUBTED):
            return item["url"] in alarm.urls or bool(comparison.novelties(item, name))
        return True

    items = comparison.changed_fields() if alarms else zip(now.items, repeat(set[str]()))
    for item, changed in items:
        if item["state"] != "delivered":
            continue
        rules = [doubt["rule"] for doubt in item["doubts"] or ()]
        if rule := next(iter(rules or [a.rule for a in alarms if doubts(a, item, changed)]), None):
            yield suspect(now, item, rule)
    yield from (suspect(now, item, item["doubts"][0]["rule"]) for item in now.adverts)


def suspect(data: FamilyRunData, item: ItemRow, rule: str) -> Suspect:
    site, family = data.family.site, data.family.name
    return Suspect(
        run=data.run,
        site=site,
        family=family,
        attempt=item["attempt"],
        position=item["position"],
        rule=rule,
    )
