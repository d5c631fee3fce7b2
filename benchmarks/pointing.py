"""Fix real listing redesigns by simulated clicks, and count the clicks that each target takes.

    python benchmarks/pointing.py CORPUS/redesigns [--half 0|1]

The truth's witness selectors stand for the person: they say where to click, and which values are
right. The first click is in the first row, and the second in the first row that is still wrong.
"""

import argparse
import gzip
import json
import statistics
import time
from collections import Counter
from pathlib import Path

from webmend.errors import UsageError
from webmend.extract import Extractor
from webmend.extract.results import ROWS
from webmend.extract.select import select
from webmend.learn.pointing import Click, PointingTask, selectors_for
from webmend.learn.targets import Target
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.numbering import number_of
from webmend.page.text import text_of
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selector, Selectors

LOCALE = "en-US"
ENOUGH = 0.95  # This share of the rows must have the witness's value.


def selector(given):
    return Selector.model_validate({k: given[k] for k in ("xpath", "regex") if k in given})


def read(schema, rows, fields, page):
    layout = Layout(rows=rows, fields=fields)
    return Extractor(schema, Selectors(layouts=[layout]), LOCALE)(page).records


def load(folder):
    task, truth = (json.loads((folder / f"{name}.json").read_bytes()) for name in ("task", "truth"))
    facts = ("type", "required", "description")
    fields = {n: Field(**{k: f[k] for k in facts}) for n, f in task["fields"].items()}
    schema = Schema(key=task["key"], fields=fields)
    old, new = (
        Page("http://court.test/list", gzip.decompress(body), "text/html; charset=utf-8")
        for body in ((folder / task[when][0]["file"]).read_bytes() for when in ("before", "after"))
    )
    before = {name: selector(field) for name, field in task["fields"].items()}
    known = [record.plain() for record in read(schema, Selector(xpath=task["rows"]), before, old)]
    witnesses = {name: selector(field["witness"]) for name, field in truth["fields"].items()}
    true = read(schema, Selector(xpath=truth["rows"]["witness"]), witnesses, new)
    return schema, [Example(old, known), Example(new, known)], new, true, witnesses


def click_on(page, record, name, witness):
    """A person selects the value's text where its element says more, and otherwise clicks."""
    node = record.values[name].nodes[0]
    is_a_part = witness.regex or (node.text is not None and not node.attribute)
    return Click(page, number_of(page, node), text_of(node) if is_a_part else "")


def row_of(record, name, records):
    element = record.values[name].nodes[0].element
    around = {record.row.element, element, *element.iterancestors()}
    return next((one for one in records if one.row.element in around), None)


def try_case(folder, seconds):
    schema, examples, page, true, witnesses = load(folder)

    def point(target, rows, clicks):
        task = PointingTask(Target.of(target, schema, LOCALE), schema, rows, [page], examples)
        started = time.process_time()
        try:
            return next(iter(selectors_for(task, clicks)), None)
        except UsageError:
            return None
        finally:
            seconds.append(time.process_time() - started)

    def clicks_for(target, rows, name, wrong):
        """Return the selector that the clicks give, and how many it took, or 0 if two did not."""
        having = [record for record in true if record.values[name].value is not None]
        clicks, missed = [], having
        for count in (1, 2):
            clicks.append(click_on(page, missed[0], name, witnesses[name]))
            found = point(target, rows, clicks)
            missed, spare = wrong(found, having) if found else (having[1:], 0)
            if found and len(missed) + spare <= (1 - ENOUGH) * len(having):
                return found, count
            missed = missed or having[::-1]
        return None, 0

    def lost_rows(found, having):
        rows = read(schema, found, {}, page)
        missed = [record for record in having if not row_of(record, key, rows)]
        return missed, abs(len(select(found, page)) - len(true))

    key = schema.key[0]
    rows, count = clicks_for(ROWS, None, key, lost_rows)
    yield ROWS, count
    for name, field in schema.fields.items():

        def wrong_values(found, having, name=name, field=field):
            records = read(schema, rows, {name: found}, page)
            pairs = ((one, row_of(one, name, records)) for one in having)
            same = field.kind.same
            return [
                one
                for one, now in pairs
                if not (now and same(one.values[name].value, now.values[name].value))
            ], 0

        if any(record.values[name].value is not None for record in true):
            yield name, clicks_for(name, rows, name, wrong_values)[1] if rows else 0


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--half", type=int, choices=(0, 1), help="every other case")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.corpus.glob("*/task.json"))
    counts, seconds = {"rows": Counter(), "fields": Counter()}, []
    for folder in folders if options.half is None else folders[options.half :: 2]:
        found = dict(try_case(folder, seconds))
        print(folder.name, found)
        for target, count in found.items():
            counts["rows" if target == ROWS else "fields"][count] += 1
    for name, own in counts.items():
        print(f"{name}: {own[1]} by one click, {own[2]} by two, {own[0]} not by two")
    late = sum(one > 1 for one in seconds)
    median = statistics.median(seconds)
    print(f"processor seconds for a click: median {median:.2f}; {late} of {len(seconds)} over 1")


if __name__ == "__main__":
    main()
