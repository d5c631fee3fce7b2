"""Attempts in a ledger, without the crawl that would have made them."""

from datetime import timedelta

from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt, now


def record(project, engine, *outcomes, days_ago=0.0, **columns):
    """The outcomes in order, a microsecond apart."""
    start = now() - timedelta(days=days_ago)
    same = {"attempt": "", "run": "r", "site": "shop", "family": "product", "url": "", "reason": ""}
    same |= {"engine": engine, "engine_version": "a", "cost": 1 if engine == "http" else 60}
    rows = (
        Attempt(time=start + timedelta(microseconds=number), outcome=outcome, **same | columns)
        for number, outcome in enumerate(outcomes)
    )
    Ledger(project.state).add(*rows)


def needs_the_browser(project, pages=10, **columns):
    record(project, "http", *["empty_shell"] * pages, **columns)
    record(project, "browser", *["valid"] * pages, **columns)
