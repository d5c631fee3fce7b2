"""Loud breaks: too many records or pages that fail their checks."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from webmend.history.cases import Alarm
from webmend.project.policy import Thresholds
from webmend.repair.run_data import FamilyRunData

FAILED_CHECKS = "failed_checks"


def failed_checks(run_data: FamilyRunData, limits: Thresholds) -> Iterator[Alarm]:
    reasons: dict[str, dict[str, str]] = defaultdict(dict)  # by target and URL
    for visit in run_data.visits.values():
        for problem in visit.problems or ():
            reasons[problem["field"]].setdefault(visit.url, problem["reason"])
    for name, url in _schema_failures(run_data):
        reasons[name].setdefault(url, "missing, or not of its type")

    pages = len(run_data.visits)
    for target, by_url in reasons.items():
        if len(by_url) > limits.failing_share * pages or len(by_url) >= limits.failing_count:
            [(usual, _)] = Counter(by_url.values()).most_common(1)
            detail = f"fails on {len(by_url)} of {pages} pages ({usual})"
            yield run_data.alarm(target, FAILED_CHECKS, detail, by_url)


def _schema_failures(run_data: FamilyRunData) -> Iterator[tuple[str, str]]:
    if not run_data.items:
        return
    from webmend.repair.health.table import failures  # pandera takes a second to import

    for name, index in failures(run_data.schema, [item["record"] for item in run_data.items]):
        yield name, run_data.items[index]["url"]
