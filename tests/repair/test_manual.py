"""The commands by which a model, or a person in its place, takes over a case."""

import json
import shutil

import pytest
import yaml

from tests.support import stools
from tests.support.models import Down, Say
from tests.support.projects import webmend, write
from tests.support.web import LoopbackSite
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import ModelCall
from webmend.operate import loop
from webmend.project import Project

CASE = "shop-product-1"
ANSWER = {"answers": [{"target": "price", "xpath": stools.AMOUNT, "note": "Now in the offer."}]}


def pages(**design):
    links = "".join(
        f'<p><a href="/p/{n}">A stool, made by hand and oiled</a></p>' for n in range(6)
    )
    products = {f"/p/{n}": stools.markup(n, **design) for n in range(6)}
    return {"/": f"<html><body><h1>Stools</h1>{links}</body></html>"} | products


@pytest.fixture(scope="module")
def crawled(tmp_path_factory):
    """A project that has crawled the shop before and after its redesign."""
    root, site = tmp_path_factory.mktemp("takeover") / "project", LoopbackSite(pages())
    webmend(root.parent, "init", root)
    settings = {"start_urls": [f"{site.url}/"], "politeness": {"delay": 0}, "engines": ["http"]}
    families = {"product": {"match": "^/p/"}, "listing": {"match": "^/"}}
    files = {
        "spiders/shop.yaml": yaml.safe_dump(settings | {"families": families}, sort_keys=False),
        "selectors/shop/listing/v1.yaml": "layouts: [{follow: {products: //p/a/@href}}]",
        "selectors/shop/product/schema.yaml": stools.SCHEMA,
        "selectors/shop/product/v1.yaml": yaml.safe_dump({"layouts": [stools.layout()]}),
        "repair/policy.yaml": "proposers: [model]",
    }
    write(root, files)
    webmend(root, "crawl", "shop", "-o", root.parent / "before.jsonl")
    site.pages = pages(**stools.REDESIGN)
    webmend(root, "crawl", "shop", "-o", root.parent / "after.jsonl", expect=1)
    yield root
    site.close()


@pytest.fixture
def project(crawled, tmp_path):
    return Project(shutil.copytree(crawled, tmp_path / "project"))


def state(project):
    [case] = loop.repair(project).cases
    return case.state


def offer(project, content, expect):
    path = project.root.parent / "candidate.yaml"
    path.write_text(content if isinstance(content, str) else yaml.safe_dump(content))
    return webmend(project, "repair", "--candidate", path, "--json", expect=expect)


@pytest.mark.slow
def test_an_outage_leaves_the_case_open_and_the_next_repair_asks_again(project, serve_model):
    model = serve_model(Down(), Down(), Down(), Say(ANSWER))
    assert (state(project), state(project)) == ("open", "in_review")
    calls = Ledger(project.state).rows(ModelCall, "case_id = ?", CASE)
    assert [call.outcome for call in calls] == ["outage", "answered"]
    assert webmend(project, "repair", "--packet", CASE).stdout == model.prompts[-1] + "\n"


def test_a_spent_budget_leaves_the_case_open(project, serve_model):
    model = serve_model(Say(ANSWER))
    write(
        project.root,
        {"repair/policy.yaml": "{proposers: [model], model: {budget: {day_dollars: 0}}}"},
    )
    assert (state(project), model.requests) == ("open", [])


@pytest.mark.slow
def test_a_model_that_fails_twice_is_not_paid_again_for_the_same_evidence(project, serve_model):
    model = serve_model(*[Say({"answers": [{"target": "price", "xpath": "//s"}]})] * 4)
    assert (state(project), state(project)) == ("needs_person", "needs_person")
    assert len(model.requests) == 2


@pytest.mark.slow
def test_a_person_answers_the_packet(project):
    assert state(project) == "needs_person"
    wrong = offer(project, {"answers": [{"target": "price", "css": ".extra"}]}, expect=1)
    assert json.loads(wrong.stdout)["cases"][0]["state"] == "needs_person"
    right = offer(project, {"answers": [{"target": "price", "pick": 1}]}, expect=0)
    assert json.loads(right.stdout)["cases"][0]["state"] == "in_review"


@pytest.mark.slow
def test_a_person_writes_a_version(project):
    layouts = [stools.layout("//div[@class='buy-box']", price=stools.AMOUNT), stools.layout()]
    [case] = json.loads(offer(project, {"layouts": layouts}, expect=0).stdout)["cases"]
    assert case["state"] == "in_review"


@pytest.mark.parametrize(
    ("content", "place", "fix"),
    [
        ("price: //b", "candidate.yaml", "answers"),
        ("answers:\n- target: prize\n  xpath: //b", "candidate.yaml:2", "did you mean 'price'"),
        ("answers:\n- target: price\n  xpath: //b[", "candidate.yaml:2", "correct"),
        ("layouts:\n- fields:\n    prize: //b", "candidate.yaml:3", "did you mean 'price'"),
    ],
)
def test_a_wrong_file_names_its_line_and_its_fix(project, content, place, fix):
    (path := project.root.parent / "candidate.yaml").write_text(content)
    with pytest.raises(UsageError) as raised:
        loop.take_candidate(project, None, path)
    assert place in str(raised.value)
    assert fix in raised.value.fix
