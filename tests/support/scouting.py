"""Scouting a loopback shop, approving the change, and crawling with it."""

from decimal import Decimal

import yaml

from tests.support import shops
from tests.support.projects import read_jsonl, require
from webmend.crawl.fetcher import find_browser
from webmend.crawl.run import crawl
from webmend.review.changes import approve
from webmend.review.drafts import CaseFiles
from webmend.scout.inputs.assignment import Assignment
from webmend.scout.inputs.examples import read_examples
from webmend.scout.inputs.schemas import read_schema
from webmend.scout.run import scout

FIRST = shops.PRODUCTS[0]


def needs_browser():
    require(find_browser(None), "install Chromium")


def example(path=None, product=FIRST):
    return {"url": path or shops.address(product), "values": shops.values(product)}


def scouted(project, site, examples=(), schema=shops.SCHEMA, name="shop", start="/", **options):
    folder = project.root.parent
    (folder / "schema.yaml").write_text(schema or "")
    (folder / "examples.yaml").write_text(yaml.safe_dump(list(examples)))
    fields = read_schema(folder / "schema.yaml") if schema else None
    known = read_examples(folder / "examples.yaml", site.url, fields)
    return scout(project, Assignment(name, site.url + start, fields, known, **options), print)


def report_of(project, case):
    return CaseFiles(project, case.id).report()


def crawled(project, case):
    assert case.state == "in_review", report_of(project, case)
    approve(project, case.id)
    output = project.root.parent / "records.jsonl"
    assert crawl(project, case.site, output=output).state == "complete"
    return read_jsonl(output)


def comparable(records):
    rows = (shops.values(record) | {"price": Decimal(record["price"])} for record in records)
    return sorted(tuple(row.values()) for row in rows)
