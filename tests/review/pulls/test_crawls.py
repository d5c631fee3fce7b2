"""What the demo shop's crawls deliver after a merge on a real Gitea, with main protected."""

import json
import socket
import subprocess
import sys

import pytest

from tests.support.projects import read_jsonl, webmend
from tests.support.stages import CASE, TRUE_PRICES, V2, drop_the_pence, redesign_again
from webmend.crawl.run import crawl
from webmend.operate.loop import repair
from webmend.review.canaries import advance
from webmend.review.pulls import catch_up

pytestmark = pytest.mark.slow
BRANCH = f"webmend/{CASE}"


def prices(path):
    return {record["sku"]: record["price"] for record in read_jsonl(path)} if path.exists() else {}


def merge_a_wrong_edit(team):
    team.edit(BRANCH, V2, drop_the_pence(team.read(BRANCH, V2)))
    team.merge(style="squash")


def test_a_wrong_edit_reaches_no_crawl_after_a_pull_or_in_a_clone(shop_team, tmp_path):
    team, output = shop_team, tmp_path / "out.jsonl"
    assert "Sold out, so no `price` is expected" in team.pull()["body"]
    merge_a_wrong_edit(team)
    team.git("pull")
    said = webmend(team.project, "crawl", "shop", "-o", output, expect=1).stderr
    assert said.count("the canary of shop/product is passed over") == 1
    assert "price, regression: " in said
    found = json.loads(webmend(team.project, "status", "--json", expect=1).stdout)["findings"]
    assert "canary_passed_over" in [finding["kind"] for finding in found]
    assert prices(output).items() <= TRUE_PRICES.items()

    clone = team.clone(tmp_path / "clone")
    command = [sys.executable, "-P", "-m", "scrapy", "crawl", "shop", "-O", output]
    result = subprocess.run(command, cwd=clone.root, capture_output=True)
    assert b"is passed over" in result.stderr
    assert prices(output).items() <= TRUE_PRICES.items()
    assert "fails the gate" in webmend(clone, "rollout", "promote", "shop/product", expect=2).stderr
    assert clone.family("shop/product").selectors.rollout().stable == 1


def test_a_closed_pull_request_that_is_merged_after_all_is_gated_and_followed(shop_team, tmp_path):
    team = shop_team
    team.close()
    team.sync()
    team.reopen()
    merge_a_wrong_edit(team)
    webmend(team.project, "crawl", "shop", "-o", tmp_path / "out.jsonl", expect=1)
    assert prices(tmp_path / "out.jsonl").items() <= TRUE_PRICES.items()
    assert team.case().state == "approved"

    # The edit is rolled back, and the selector that it replaced is offered again.
    webmend(team.project, "repair")
    assert (team.case().state, team.case().versions) == ("in_review", {"selectors": 3})
    assert "was rolled back: what was merged fails the gate" in team.comments(1)[0]

    # The rollback's merge puts the repair in conflict, so that is drafted anew.
    team.merge(2, "squash")
    webmend(team.project, "repair")
    team.merge(3, "squash")
    team.sync()
    assert (team.rollout().canary.version, team.open_pulls()) == (3, [])


def test_the_first_crawl_after_a_merge_uses_it(shop_team, tmp_path):
    shop_team.merge(style="rebase")
    webmend(shop_team.project, "crawl", "shop", "-o", tmp_path / "out.jsonl", expect=1)
    assert 2 in {record["_meta"]["version"] for record in read_jsonl(tmp_path / "out.jsonl")}
    assert shop_team.case().reason.startswith("merged in http")


def test_a_forge_that_never_answers_is_left_behind(team, monkeypatch):
    monkeypatch.setattr("webmend.review.pulls.syncing.BRIEFLY", 0.5)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        team.repo.remote().set_url(f"http://127.0.0.1:{silent.getsockname()[1]}/crawls.git")
        [note] = catch_up(team.project)
    assert note.startswith("warning: going on without the forge: git fetch did not end")


def test_a_pull_request_is_drafted_anew_when_its_site_changes_again(shop_team, monkeypatch):
    team, first = shop_team, shop_team.tip(BRANCH)
    crawl(team.project, "shop")
    repair(team.project)
    assert (team.sync(), team.tip(BRANCH)) == ([], first)

    redesign_again(monkeypatch)
    crawl(team.project, "shop")
    repair(team.project)
    team.sync()
    assert team.pull_count() == 1
    assert "<b>" in team.pull()["body"] and "data-role" not in team.read(BRANCH, V2)


def test_a_canary_that_fell_to_a_passing_design_is_offered_again(shop_team, monkeypatch):
    team = shop_team
    first = team.read(BRANCH, V2)
    team.merge()
    team.sync()
    with monkeypatch.context() as patch:
        redesign_again(patch)
        crawl(team.project, "shop")
    assert [step.action for step in advance(team.project)] == ["rolled_back"]
    crawl(team.project, "shop")
    repair(team.project)
    team.sync()
    v3 = V2.replace("v2", "v3")
    assert team.read(BRANCH, v3) == first

    # Its pages were retired with v2, so it needs fixtures of its own for the gate to judge it by.
    team.edit(BRANCH, v3, drop_the_pence(first))
    team.sync()
    assert team.status(3) == "failure"


def test_a_wrong_edit_does_not_pass_by_losing_the_fixtures_that_show_it(shop_team, tmp_path):
    team = shop_team
    for path in team.files(1):
        if path.endswith("fixture.json"):
            team.edit(BRANCH, path.replace("fixture.json", "retired.txt"), "It is in my way.")
    merge_a_wrong_edit(team)
    said = webmend(team.project, "crawl", "shop", "-o", tmp_path / "out.jsonl", expect=1).stderr
    assert "is passed over" in said and "no fixture is read by a layout that it changes" in said
