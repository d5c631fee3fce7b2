import pytest

from tests.support.attempts import needs_the_browser, record
from tests.support.projects import write
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.routing import Policies, update_routes
from webmend.history.tables import Event


@pytest.fixture
def project(tmp_path):
    return write(tmp_path, {})


def policy(project):
    return update_routes(project, "shop")[0]


def route(project):
    return policy(project).routes["product"]


def test_the_best_engine_comes_with_its_evidence(project):
    needs_the_browser(project)
    learnt = route(project)
    http, browser = learnt.evidence
    assert str(learnt) == "browser before http"
    assert (http.rate, http.cost_per_valid, browser.cost_per_valid) == (0, None, 60)
    assert (http.high, browser.low) == pytest.approx((0.2775, 0.7225), abs=0.001)


def test_an_engine_that_often_fails_can_still_be_the_cheapest(project):
    record(project, "http", *["empty_shell", "empty_shell", "valid"] * 30)
    record(project, "browser", *["valid"] * 60)
    assert (route(project).engine, route(project).demoted) == ("http", [])


def test_one_failure_teaches_nothing(project):
    needs_the_browser(project, pages=1)
    assert route(project).demoted == []


def test_an_outage_is_not_held_against_an_engine(project):
    record(project, "http", "valid", *["server_error", "timeout", "rate_limited"] * 30)
    assert route(project).evidence[0].rate == 1


def test_a_long_good_record_does_not_hide_a_change(project):
    record(project, "http", *["valid"] * 2000, days_ago=1)
    needs_the_browser(project, pages=4)
    assert route(project).reason.endswith("http has stopped working")


def test_a_family_returns_to_http(project):
    needs_the_browser(project, pages=100, days_ago=1)
    assert route(project).engine == "browser"
    record(project, "http", *["valid"] * 5)
    assert (route(project).engine, route(project).demoted) == ("http", [])


def test_evidence_fades(project):
    needs_the_browser(project, pages=16, days_ago=21)
    assert route(project).evidence[0].attempts == 2
    assert route(project).demoted == []


@pytest.mark.parametrize("change", [{"engine_version": "b"}, {"strategy": 1}])
def test_new_settings_start_with_no_record(project, change):
    needs_the_browser(project, days_ago=1)
    record(project, "http", "valid", **change)
    assert route(project).evidence[0].rate == 1


def test_trials_are_no_evidence(project):
    needs_the_browser(project, trial=True)
    assert policy(project).version == 0


def test_only_a_changed_route_makes_a_version(project):
    record(project, "http", *["valid"] * 50)
    assert policy(project).version == 1
    record(project, "http", "valid")
    assert policy(project).version == 1
    needs_the_browser(project)
    assert policy(project).version == 2
    event = Ledger(project.state).rows(Event)[-1]
    assert event.reason == "product: the declared order -> browser before http"


def test_a_rollback_holds_until_it_is_released(project):
    needs_the_browser(project)
    policies = Policies(project.state)
    assert policy(project).version == 1
    policies.rollback("shop")
    assert str(route(project)) == "the declared order"
    assert "the evidence favours browser before http" in route(project).reason
    policies.release("shop")
    assert str(route(project)) == "browser before http"
    assert [version.version for version in policies.history("shop")] == [1, 2, 3, 4]


def test_there_is_nothing_before_the_declared_order(project):
    needs_the_browser(project)
    update_routes(project)
    Policies(project.state).rollback("shop")
    with pytest.raises(UsageError, match="no earlier routing policy"):
        Policies(project.state).rollback("shop")


def test_a_damaged_policy_names_its_file(project):
    needs_the_browser(project)
    update_routes(project)
    [path] = project.state.glob("routing/*/v1.json")
    path.write_text("{")
    with pytest.raises(UsageError) as raised:
        update_routes(project)
    assert raised.value.file == path
