"""This check reports a family in which too many records or pages fail their checks."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mode

from webmend.history.cases import Alarm
from webmend.project.policy import Thresholds
from webmend.repair.run_data import FamilyRunData

FAILED_CHECKS = "failed_checks"


def failed_checks(run_data: FamilyRunData, limits: Thresholds) -> Iterator[Alarm]:
    reasons: dict[str, dict[str, str]] = defaultdict(dict)  # by target and URL
    for visit in run_data.visits.values():
        for problem in visit.problems or ():
            reasons[problem["field"]].setdefault(visit.url, problem["reason"])
    if items := run_data.items:
        from webmend.repair.health.table import failures  # pandera takes a second to import.

        for name, index in failures(run_data.schema, [item["record"] for item in items]):
            reasons[name].setdefault(items[index]["url"], "missing, or not of its type")

    pages = len(run_data.visits)
    for target, by_url in reasons.items():
        if len(by_url) > limits.failing_share * pages or len(by_url) >= limits.failing_count:
            detail = f"fails on {len(by_url)} of {pages} pages ({mode(by_url.values())})"
            yield run_data.alarm(target, FAILED_CHECKS, detail, by_url)
