import pytest

from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt, Run, now
from webmend.project import Project
from webmend.project.policy import Thresholds
from webmend.repair.health.retrieval import unretrieved


def alarms(folder, strategy=0, **outcomes):
    project, run = Project(folder), Run(run="r", site="shop", started=now(), pages=1)
    facts = {"run": "r", "site": "shop", "family": "product", "engine": "http", "reason": "why"}
    attempts = [
        Attempt(attempt=url, url=url, engine_version="", strategy=strategy, outcome=name, **facts)
        for name, count in outcomes.items()
        for url in (f"http://shop.test/{name}/{n}" for n in range(count))
    ]
    Ledger(project.state).add(*attempts)
    return list(unretrieved(project, run, Thresholds()))


@pytest.mark.parametrize(
    ("outcomes", "rules"),
    [
        ({"valid": 7, "blocked": 2, "timeout": 1}, ["unretrieved"]),
        ({"valid": 18, "timeout": 2}, []),
        ({"valid": 18, "unknown": 2}, ["unexplained"]),
        ({"valid": 18, "unknown": 1}, []),
        ({"valid": 200, "unknown": 2}, []),
        ({"not_found": 5}, []),
        ({"not_found": 5, "strategy": 1}, ["unretrieved"]),
        ({"valid": 1, "not_found": 5, "strategy": 1}, []),
    ],
)
def test_when_the_alarm_sounds(tmp_path, outcomes, rules):
    assert [alarm.rule for alarm in alarms(tmp_path, **outcomes)] == rules


def test_an_unexplained_failure_names_only_its_own_pages(tmp_path):
    [alarm] = alarms(tmp_path, valid=30, unknown=2, timeout=3)
    assert alarm.urls == ["http://shop.test/unknown/0", "http://shop.test/unknown/1"]
    assert "2 of 35 pages (unknown: why)" in alarm.detail
