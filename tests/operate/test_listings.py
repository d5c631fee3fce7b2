"""The loop on a listing whose rows are its only records."""

import pytest

from tests.support.projects import read_jsonl, write
from webmend.crawl.run import crawl
from webmend.operate.backfill import backfill
from webmend.operate.loop import repair, take_candidate
from webmend.operate.scaffold import init
from webmend.operate.status import status
from webmend.repair.health import judge
from webmend.review.changes import approve, reject
from webmend.review.rollouts import promote

NAMES = ["Kettle", "Toaster", "Blender", "Grater", "Teapot", "Ladle"]
SCHEMA = """fields:
  name: {type: text, description: The product's name}
  price: {type: price, description: What a buyer pays}
"""


def listing(row=lambda _: "item", name="name", price="price"):
    rows = "".join(
        f'<li class="{row(i)}"><b class="{name}">{n}</b> <i class="{price}">£{i + 11}.50</i></li>'
        for i, n in enumerate(NAMES)
    )
    return {"/": f"<html><body><h1>All that a kitchen needs</h1><ul>{rows}</ul></body></html>"}


def version(row="//li[@class='item']", name="name", price="*[@class='price']"):
    fields = f"""{{name: "./*[@class='{name}']", price: "./{price}"}}"""
    return f'layouts:\n- rows: "{row}"\n  fields: {fields}\n'


@pytest.fixture
def redesigned(serve, tmp_path):
    """A project, none of it committed, that has crawled its site before and after a change."""

    def build(pages):
        site, project = serve(listing()), init(tmp_path / "project")
        settings = "engines: [http]\npoliteness: {delay: 0}\nfamilies: {all: {match: ^/}}"
        files = {
            "spiders/s.yaml": f"start_urls: [{site.url}/]\n{settings}",
            "selectors/s/all/schema.yaml": SCHEMA,
            "selectors/s/all/v1.yaml": version(),
        }
        write(project.root, files)
        assert judge(project, crawl(project, "s")).healthy
        site.pages = pages
        crawl(project, "s")
        return project

    return build


@pytest.mark.slow
def test_rows_that_were_missed_are_recovered_once_and_stay_in_their_file(redesigned, tmp_path):
    project = redesigned(listing(row=lambda i: "item" if i % 3 == 1 else "item promo"))
    [case] = repair(project).cases
    approve(project, case.id)
    assert "rollout advance" in status(project).findings[0].fix
    promote(project.family("s/all"))
    output = tmp_path / "recovered.jsonl"
    assert len(backfill(project, "s", output)) == 4
    assert backfill(project, "s", output) == []
    assert [r["name"] for r in read_jsonl(output)] == ["Kettle", "Blender", "Grater", "Ladle"]


@pytest.mark.slow
def test_a_correction_may_keep_the_rest_of_a_rejected_change(redesigned, tmp_path):
    project = redesigned(listing(name="title", price="amount"))
    (path := tmp_path / "v2.yaml").write_text(
        version(name="title", price="i").replace("- rows", "- when: //i[@class='amount']\n  rows")
        + version().removeprefix("layouts:\n")
    )
    [case] = take_candidate(project, None, path).cases
    assert reject(project, case.id).turned_down[0].selectors.keys() == {"name", "price"}
    path.write_text(path.read_text().replace('"./i"', "\"./*[@class='amount']\""))
    assert take_candidate(project, None, path).cases[0].state == "in_review"


def test_status_finds_a_selector_for_a_field_that_the_schema_has_lost(redesigned):
    project = redesigned(listing())
    assert status(project).findings == []
    project.family("s/all").schema_path.write_text(SCHEMA.rpartition("  price")[0])
    assert [finding.kind for finding in status(project).findings] == ["bad_file"]
