"""A dataset's change, whatever a reviewer does with its sites."""

import pytest

from tests.support import shops
from webmend.discover.datasets import open_dataset
from webmend.errors import UsageError
from webmend.history.cases import Cases
from webmend.operate.notify import exchange
from webmend.project.datasets import dataset_paths, load_dataset
from webmend.review.changes import GateError, approve, offer, reject
from webmend.review.drafts import Draft
from webmend.review.pulls.heads import PullHead
from webmend.review.repository import Repository

DATASET = "datasets-chairs-1"
SELECTORS = b"layouts: [{fields: {sku: //code, name: //h1, price: //b, availability: //i}}]"


@pytest.fixture(autouse=True)
def two_sites_in_review(project):
    for site in "ab":
        folder = f"selectors/{site}/product"
        files = {f"{folder}/schema.yaml": shops.SCHEMA.encode(), f"{folder}/v1.yaml": SELECTORS}
        case = Cases(project.state).open("skill", site, "product", "scouting")
        assert offer(project, case, Draft(title=site, report="", files=files)).state == "in_review"
    open_dataset(project, "chairs", ["a/product", "b/product"])


def decide(project, *decisions):
    for action, site in decisions:
        assert Cases(project.state).get(DATASET).branch is None
        with pytest.raises(UsageError, match="no change to approve"):
            approve(project, DATASET)
        action(project, f"{site}-product-1")
        exchange(project)
    return Cases(project.state).get(DATASET)


@pytest.mark.parametrize(
    ("decisions", "sources"),
    [
        ([(approve, "a"), (approve, "b")], ["a/product", "b/product"]),
        ([(approve, "b"), (approve, "a")], ["a/product", "b/product"]),
        ([(reject, "a"), (approve, "b")], ["b/product"]),
        ([(approve, "a"), (reject, "b")], ["a/product"]),
    ],
)
def test_it_opens_after_the_last_decision_with_the_approved_sites(project, decisions, sources):
    assert decide(project, *decisions).state == "in_review"
    assert dataset_paths(project) == {}
    approve(project, DATASET)
    assert load_dataset(project, "chairs").sources == sources


def test_it_ends_if_every_site_is_rejected(project):
    case = decide(project, (reject, "a"), (reject, "b"))
    assert (case.state, case.branch) == ("resolved", None)


def test_a_rejected_dataset_is_not_offered_again(project):
    decide(project, (approve, "a"), (approve, "b"))
    reject(project, DATASET)
    assert exchange(project) == []


def test_it_fails_the_gate_if_a_site_is_taken_out_meanwhile(project):
    case, repository = decide(project, (approve, "a"), (approve, "b")), Repository(project)
    repository.run("revert", "--no-edit", "-m", "1", "HEAD")
    with pytest.raises(GateError, match="there is no family 'b/product'"):
        approve(project, DATASET)
    head = PullHead.replayed(repository, repository.base, repository.tip(case.branch))
    assert head.failures == ["chairs.yaml: sources.1: there is no family 'b/product'"]
