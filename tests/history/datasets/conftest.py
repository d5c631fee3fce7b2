import uuid
from datetime import timedelta

import pytest

from tests.support.projects import write
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt, Health, Item, Run, Visit, now
from webmend.operate.export import export

SCHEMA = """
key: [sku]
fields:
  sku: {type: text}
  name: {type: text, required: false}
  price: {type: price, required: false}
  currency: {type: currency, required: false}
"""


@pytest.fixture(params=[1, 1000], ids=["on disk", "in memory"])
def past(tmp_path, request, monkeypatch):
    monkeypatch.setattr("webmend.history.spool.IN_MEMORY", request.param)
    return Past(tmp_path)


class Past:
    """Writes the ledger rows of crawls, so that a test can state a history in a few lines."""

    def __init__(self, root):
        families = ("shop/product", "shop/listing", "mirror/product")
        self.project = write(root, {f"selectors/{name}/schema.yaml": SCHEMA for name in families})
        self.ledger = Ledger(self.project.state)

    def crawl(self, pages, *, of="shop/product", alarm=None, days_ago=0, version=1, **facts):
        """`pages` maps a URL to a record, a list of them, or the outcome of a failure.

        A record with `bad` set is quarantined. URLs that start with /list are a family of links.
        """
        site, family = of.split("/")
        run, started, rows = uuid.uuid4().hex, now() - timedelta(days_ago), []
        for url, page in pages.items():
            origin = {"time": started, "attempt": f"{run}{url}", "run": run, "site": site}
            origin |= {"url": url, "family": "links" if url.startswith("/list") else family}
            outcome = page if isinstance(page, str) else "valid"
            rows += [
                Attempt(**origin, engine="http", engine_version="", outcome=outcome, reason="")
            ]
            if outcome == "valid":
                rows += _read(origin | {"version": version}, page)
        facts = {
            "state": "complete",
            "records": sum(row.records for row in rows if isinstance(row, Visit)),
            "failed": sum(
                getattr(r, "outcome", "valid") not in ("valid", "not_found") for r in rows
            ),
        } | facts
        rows += [
            Run(time=now() - timedelta(days_ago), run=run, site=site, started=started, **facts)
        ]
        alarms = [{"kind": "selectors", "family": family, "target": alarm}]
        verdict = {"healthy": not alarm, "alarms": alarms if alarm else []}
        baseline = not alarm and facts["state"] == "complete" and "mode" not in facts
        self.ledger.add(*rows, Health(run=run, site=site, baseline=baseline, **verdict))
        return run

    def records(self, name="shop", **options):
        return export(self.project, name, **options).sheet.records

    def prices(self, name="shop", **options):
        """Such as {"a": "1.00 stale"}."""
        return {
            record["sku"]: " ".join(
                [str(record["price"]), *(m for m in ("stale", "suspect") if record["_meta"][m])]
            )
            for record in self.records(name, **options)
        }

    def changes(self, run, name="shop"):
        return {r["sku"]: r["_meta"]["change"] for r in self.records(name, since=run)}


def _read(origin, page):
    records = page if isinstance(page, list) else [page]
    items = [
        Item(**origin, position=n, state="quarantined" if r.get("bad") else "delivered", record=r)
        for n, r in enumerate(records)
    ]
    bad = sum(item.state == "quarantined" for item in items)
    visit = Visit(
        **origin,
        content_type="text/html",
        records=len(items) - bad,
        quarantined=bad,
        links={"products": 5} if origin["family"] == "links" else {},
        problems=[{"field": "price"}] * bad or None,
    )
    return [visit, *items]
