"""The gate's verdict on a canary is kept for exactly the files that it judged."""

import pytest

from tests.support.projects import write
from tests.support.stages import V2, drop_the_pence
from webmend.crawl.admission import canary_fault
from webmend.crawl.retrieval.plan import RetrievalPlan
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Visit
from webmend.repair import fixture_replay
from webmend.review.rollouts import widen


def test_the_gate_runs_again_only_when_something_that_it_reads_has_changed(staged, monkeypatch):
    shop, runs, gate = staged("approved"), [], fixture_replay.failures_of
    monkeypatch.setattr(fixture_replay, "failures_of", lambda *a: runs.append(a) or gate(*a))
    assert canary_fault(shop.family) == ""
    widen(shop.family, 1, "it does well")
    assert (canary_fault(shop.family), len(runs)) == ("", 1)

    fixture = next(shop.family.fixture_folder.glob("*/fixture.json"))
    for path in (shop.root / V2, shop.family.schema_path, fixture, shop.root / "repair/checks.py"):
        path.write_text(path.read_text() + "\n")
        canary_fault(shop.family)
    monkeypatch.setattr("webmend.crawl.admission.version", lambda _: "99")
    canary_fault(shop.family)
    assert len(runs) == 6
    upgraded = write(shop.root / "upgraded", {"gate.py": "STRICTER = True"}).root
    monkeypatch.setattr("webmend.crawl.admission.PACKAGE", upgraded)
    canary_fault(shop.family)
    assert len(runs) == 7


@pytest.mark.parametrize("edit", [drop_the_pence, lambda _: "layouts: ["])
def test_a_canary_that_fails_reads_no_page_and_the_ledger_says_why(staged, edit):
    shop = staged("approved")
    assert canary_fault(shop.family) == ""
    strategy = {
        "v1.yaml": "engines: [http]",
        "rollout.yaml": "{stable: 0, canary: {version: 1, share: 1}}",
    }
    write(shop.family.strategies.folder, strategy)
    write(shop.root, {V2: edit((shop.root / V2).read_text())})
    run, ledger = shop.crawl().run, Ledger(shop.project.state)
    assert {(v.version, v.canary) for v in ledger.rows(Visit, "run = ?", run)} == {(1, None)}
    [event] = ledger.rows(Event, "kind = 'canary_passed_over'")
    assert (event.run, event.family) == (run, "product") and "v2" in event.reason
    assert RetrievalPlan.load(shop.project, "shop").rollouts["product"].canary is None
