import shutil

import pytest

from tests.support.projects import write
from tests.support.stages import CASE
from webmend.demo import designs
from webmend.errors import UsageError
from webmend.operate.fixtures import add_fixtures, retire_fixture
from webmend.operate.loop import repair, take_candidate
from webmend.operate.scaffold import commit_files
from webmend.repair.replay import replay_project
from webmend.review.drafts import CaseFiles


def answer(shop, xpath):
    path = shop.project.state / "answer.yaml"
    path.write_text(f'answers: [{{target: price, xpath: "{xpath}"}}]')
    return take_candidate(shop.project, None, path).cases[0]


def test_a_healthy_site_opens_no_case(staged):
    assert repair(staged("healthy").project).cases == []


def test_a_baseline_is_enough_to_learn_from(staged):
    shop = staged("broken")
    shutil.rmtree(shop.root / "fixtures/shop")
    commit_files(shop.project, "Drop the fixtures", "fixtures")
    assert [case.state for case in repair(shop.project).cases] == ["in_review"]


def test_with_no_baseline_and_no_fixture_a_failure_goes_to_a_person(staged):
    shop = staged("broken")
    for folder in ("fixtures", ".webmend"):
        shutil.rmtree(shop.root / folder)
    shop.crawl()
    assert [case.state for case in repair(shop.project).cases] == ["needs_person"]


@pytest.mark.slow
@pytest.mark.parametrize("xpath", ["(//aside//p)[1]", "//span[@class='fee']", "//del/p"])
def test_a_wrong_candidate_is_refused_and_the_proposers_still_get_their_turn(staged, xpath):
    shop = staged("broken")
    assert answer(shop, xpath).state == "needs_person"
    assert not shop.git.branch("--list", "webmend/*")
    assert [case.state for case in repair(shop.project).cases] == ["in_review"]


def test_a_persons_right_candidate_becomes_a_change(staged):
    assert answer(staged("broken"), "//div[@class='buy-box']/strong").state == "in_review"


@pytest.mark.slow
def test_when_a_field_is_gone_a_person_gets_the_partial_candidate(staged, monkeypatch):
    shop, draw = staged("healthy"), designs.new_product

    def without_sku(product, related):
        return (
            draw(product, related)
            .replace(f'<span class="sku">{product.sku}</span>', "")
            .replace(product.sku, "photo")
        )

    monkeypatch.setattr(designs, "new_product", without_sku)
    shop.shop.design = "new"
    shop.crawl()
    [case] = repair(shop.project).cases
    case_files = CaseFiles(shop.project, CASE)
    assert case.state == "needs_person"
    assert "repairs `price`, but not `sku`" in case_files.report()
    assert "amount" in case_files.partial_path.read_text()


def test_a_bad_site_file_stops_no_other_repair(staged):
    shop = staged("broken")
    write(shop.root, {"spiders/bad.yaml": "start_url: x\n"})
    assert [case.state for case in repair(shop.project).cases] == ["in_review"]


def test_fixtures_are_varied_and_never_added_twice(staged):
    shop = staged("healthy")
    stock = {fixture.recorded.records[0]["availability"] for fixture in shop.family.fixtures()}
    assert stock == {"in_stock", "out_of_stock"}
    assert shop.project.family("shop/listing").fixtures()
    assert not any(add_fixtures(shop.project, "shop", 8).values())


def test_an_unhealthy_crawl_gives_no_fixtures(staged):
    shop = staged("broken")
    shutil.rmtree(shop.project.state)
    shop.crawl()
    with pytest.raises(UsageError, match="no healthy crawl"):
        add_fixtures(shop.project, "shop", 8)


def test_a_wrong_fixture_fails_the_replay_until_it_is_retired(staged):
    shop = staged("healthy")
    fixture = shop.family.fixtures()[0]
    path = shop.family.fixture_folder / fixture.id / "fixture.json"
    path.write_text(path.read_text().replace(fixture.recorded.records[0]["name"], "Other"))
    faults = [fault for r in replay_project(shop.project) for fault in r.verdict.failures]
    assert [(fault.target, fault.name) for fault in faults] == [("name", "regression")]
    retire_fixture(shop.family, fixture.id, "a typing error")
    assert all(result.verdict.passed for result in replay_project(shop.project))
