"""These alarms sum up what single pages have shown: failed checks, and changed labels or units."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from webmend.history.cases import Alarm
from webmend.history.spool import where
from webmend.history.suspects import CARRIED
from webmend.repair.health.comparison import Comparison
from webmend.repair.run_data import FamilyRunData

FAILED_CHECKS = "failed_checks"


def failed_checks(comparison: Comparison) -> Iterator[Alarm]:
    now = comparison.now
    reasons, known = _reasons(now), _reasons(comparison.before)
    for name, url in _schema_failures(now):
        reasons[name].setdefault(url, "missing, or not of its type")
    for target, by_url in reasons.items():
        fresh = by_url.keys() - known[target].keys()
        fresh |= {url for url in by_url if _fails_more(comparison, url)}
        # If the baseline had many such pages, a person has dismissed them, and only new ones count.
        if fresh and comparison.is_many(fresh if comparison.is_many(known[target]) else by_url):
            yield _alarm(now, target, FAILED_CHECKS, "fails", by_url)


def changed_fingerprints(comparison: Comparison) -> Iterator[Alarm]:
    """One page is enough, since its record is held back until somebody repairs or dismisses it."""
    reasons: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for item in comparison.now.items:
        for doubt in (doubt for doubt in item["doubts"] or () if doubt["rule"] != CARRIED):
            reasons[doubt["field"], doubt["rule"]].setdefault(item["url"], doubt["reason"])
    for (name, rule), by_url in reasons.items():
        yield _alarm(comparison.now, name, rule, "has changed", by_url)


def _alarm(
    now: FamilyRunData, target: str, rule: str, verb: str, by_url: Mapping[str, str]
) -> Alarm:
    [(usual, _)] = Counter(by_url.values()).most_common(1)
    detail = f"{verb} on {len(by_url)} of {len(now.visits)} pages ({usual})"
    return now.alarm(target, rule, detail, by_url)


def _reasons(data: FamilyRunData) -> dict[str, dict[str, str]]:
    """Say why each target failed, on each URL where it did."""
    reasons: dict[str, dict[str, str]] = defaultdict(dict)
    for visit in data.visits.values():
        for problem in visit.problems or ():
            reasons[problem["field"]].setdefault(visit.url, problem["reason"])
    return reasons


def _fails_more(comparison: Comparison, url: str) -> bool:
    """Tell whether a listing that had the odd failing row now has more than twice as many."""
    now, before = comparison.now.visits.get(url), comparison.before.visits.get(url)
    return bool(now and before and now.quarantined > 2 * before.quarantined)


def _schema_failures(data: FamilyRunData) -> Iterator[tuple[str, str]]:
    if not (items := where(data.items, lambda item: item["state"] == "delivered")):
        return
    from webmend.repair.health.table import failures  # pandera takes a second to import

    for name, index in failures(data.schema, (item["record"] for item in items)):
        yield name, items[index]["url"]
