"""The commands as a user types them."""

import json
import subprocess
import sys
from importlib.metadata import version

import git
import pytest
import typer

from tests.support.projects import read_jsonl, webmend, write
from tests.support.stages import CASE
from webmend.cli import HEADINGS, app
from webmend.demo import designs
from webmend.demo.designs import catalogue
from webmend.history.cases import Cases
from webmend.operate.scaffold import init

V1 = "selectors/shop/product/v1.yaml"


def reported(*arguments, **options):
    return json.loads(webmend(*arguments, "--json", **options).stdout)


@pytest.mark.slow
def test_a_new_project_is_committed_and_has_nothing_to_do(tmp_path):
    webmend(tmp_path, "init", "crawls")
    root = tmp_path / "crawls"
    assert not git.Repo(root).is_dirty(untracked_files=True)
    assert (root / ".github/workflows/replay.yml").exists()
    assert not list(root.glob("spiders/*.yaml")) and not list(root.rglob("__init__.py"))
    assert reported(tmp_path, "repair", "--project", root) == {"cases": []}
    assert "is there already" in webmend(tmp_path, "init", "crawls", expect=2).stderr


@pytest.mark.slow
def test_review_and_rollout(staged):
    shop = staged("in_review")
    [case] = reported(shop, "review", "list")["cases"]
    assert case.items() >= {"id": CASE, "kind": "selectors", "branch": f"webmend/{CASE}"}.items()
    assert "+++ b/selectors/shop/product/v2.yaml" in webmend(shop, "review", "show", CASE).stdout
    webmend(shop, "review", "approve", CASE)
    assert "v2 takes 25% of URLs" in webmend(shop, "rollout", "status").stdout
    webmend(shop, "rollout", "promote", "shop/product")
    webmend(shop, "backfill", "shop", "-o", "out.jsonl")
    assert {record["_meta"]["version"] for record in read_jsonl(shop.root / "out.jsonl")} == {2}
    kinds = [event["kind"] for event in reported(shop, "events", CASE)["events"]]
    assert kinds[0] == "case_opened" and kinds[-2:] == ["promoted", "case_resolved"]


@pytest.mark.slow
def test_status_and_sql_report_a_break(staged):
    shop = staged("broken")
    shown = webmend(shop, "status", expect=1).stdout
    assert "product price: fails on" in shown and shown.count("Next: webmend repair") == 1
    assert reported(shop, "sql", "SELECT count(*) AS runs FROM runs") == [{"runs": 2}]


def test_extract_gives_null_and_a_reason_for_a_wrong_node(staged):
    shop, (_, on_sale, *others) = staged("healthy"), catalogue()
    write(shop.root, {"page.html": designs.new_product(on_sale, others[:2])})
    arguments = ("extract", "shop/product", "page.html", "--url", shop.shop.url + on_sale.path)
    result = reported(shop, *arguments, expect=1)
    assert (result["records"][0]["name"], result["records"][0]["price"]) == (on_sale.name, None)
    assert [problem["field"] for problem in result["problems"]] == ["price"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "arguments", "words"),
    [
        ({}, ["crawl", "shpo"], "did you mean 'shop'"),
        ({V1: "layouts:\n- fields:\n    name: //h1[\n"}, ["crawl", "shop"], "v1.yaml:3"),
        ({V1: "layouts:\n- fields:\n    nmae: //h1\n"}, ["replay"], "did you mean 'name'"),
        ({"repair/policy.yaml": "\nproposer: []\n"}, ["repair"], "policy.yaml:2"),
        ({}, ["review", "approve", "nothing"], "there is no case"),
        ({}, ["rollout", "promote", "shop/product"], "has no canary"),
    ],
)
def test_wrong_usage_exits_2_with_a_fix(staged, files, arguments, words):
    message = webmend(write(staged("healthy").root, files), *arguments, expect=2).stderr
    assert words in message and "Fix: " in message


def test_help_imports_none_of_the_heavy_libraries():
    script = "import sys, webmend.cli as c; c.app(['--help'], standalone_mode=False)"
    script += "; print(*sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    loaded = output.splitlines()[-1].split()
    assert not {"scrapy", "duckdb", "pydantic", "git", "lxml", "dagster", "rich"} & set(loaded)


def test_help_lists_every_command_under_a_heading_on_one_whole_line(tmp_path):
    shown = webmend(tmp_path, "--help", env={"COLUMNS": "80"}).stdout
    listed = []
    for heading in HEADINGS:
        lines = shown.split(f"\n{heading}:\n")[1].split("\n\n")[0].splitlines()
        assert all(line.endswith(".") and not line.endswith("...") for line in lines), lines
        listed += [line.split()[0] for line in lines]
    assert sorted(listed) == sorted(typer.main.get_command(app).commands)


def test_version_needs_no_project(tmp_path):
    assert webmend(tmp_path, "--version").stdout == f"webmend {version('webmend')}\n"


@pytest.mark.slow
def test_hints_name_the_real_case(tmp_path):
    project = init(tmp_path)
    case = Cases(project.state).open("selectors", "shop", "product", "opened by hand")
    show = f"webmend review show {case.id}"
    assert show in webmend(project, "review", "list").stderr
    message = webmend(project, "repair", "--packet", case.id, expect=2).stderr
    assert f"{case.id} is not a repair case, so it has no packet" in message and show in message
    assert f"--case {case.id}" in webmend(project, "review", "approve", case.id, expect=2).stderr


@pytest.mark.slow
def test_a_failed_repair_says_what_was_not_repaired(staged):
    shop = staged("broken")
    write(shop.root, {"repair/policy.yaml": "proposers: []\n"})
    [case] = reported(shop, "repair", expect=1)["cases"]
    assert "could not repair price (" in case["reason"]
