"""Run detection, the proposers and the gate over a corpus of real redesigns.

    python benchmarks/redesigns.py CORPUS --out FILE [--proposers builtin,model] [--jobs N]

Reads each case's task.json and pages, never its truth, and writes predictions for the corpus's
score.py. What the gate refuses is abstained.
"""

import argparse
import gzip
import json
import statistics
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from webmend.extract import Extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Layout, Selectors
from webmend.repair.drift import broken_targets
from webmend.repair.mend import mend
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.results import RepairEvidence

# The tasks give no dates. All that matters is that the new pages were fetched later.
FETCHED = {"before": datetime(2030, 1, 1, tzinfo=UTC), "after": datetime(2030, 2, 1, tzinfo=UTC)}


def cases(corpus):
    return sorted(path.parent for path in corpus.glob("*/task.json"))


def load(folder):
    task = json.loads((folder / "task.json").read_bytes())
    fields = {
        name: Field(type=field["type"], many=field["many"], description=field["description"])
        for name, field in task["fields"].items()
    }
    return task, Schema(fields=fields)


def pages(folder, task, when):
    bodies = (gzip.decompress((folder / entry["file"]).read_bytes()) for entry in task[when])
    return [
        Page(entry["url"], body, "text/html; charset=utf-8", FETCHED[when])
        for entry, body in zip(task[when], bodies, strict=True)
    ]


def known_good_of(folder):
    """The old pages become fixtures as a crawl's would: with what the old selectors read."""
    task, schema = load(folder)
    layout = Layout(fields={name: field["xpath"] for name, field in task["fields"].items()})
    current = Extractor(schema, Selectors(layouts=[layout]))
    known_good = []
    for page in pages(folder, task, "before"):
        values = current(page).records[0].plain()
        known_good.append(Example(page, [{k: v for k, v in values.items() if v is not None}]))
    return current, known_good


def evidence_of(folder):
    current, known_good = known_good_of(folder)
    changed = pages(folder, load(folder)[0], "after")
    return RepairEvidence(
        current, list(broken_targets(current, known_good, changed)), known_good, changed
    )


def predict(folder, proposers):
    started = time.process_time()
    evidence = evidence_of(folder)
    extractor, fixes, unrepaired = evidence.current, {}, {}
    if evidence.targets:
        repair_result = mend(evidence, build_proposers(proposers, project=None))
        extractor = replace(extractor, selectors=repair_result.candidate or extractor.selectors)
        fixes, unrepaired = repair_result.fixes, repair_result.unrepaired
    records = [extractor(page).records for page in evidence.changed]
    fields = {}
    for name in extractor.schema.fields:
        values = [found[0].plain()[name] if found else None for found in records]
        if name in unrepaired:
            fields[name] = {"decision": "abstained", "note": unrepaired[name]}
        elif fix := fixes.get(name):
            fields[name] = {"decision": "repaired", "values": values, "selector": str(fix.new)}
        else:
            fields[name] = {"decision": "kept", "values": values}
    return {"case": folder.name, "fields": fields, "seconds": time.process_time() - started}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--proposers", default="builtin")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    folders = cases(options.corpus)
    if not folders:
        parser.error(f"{options.corpus} holds no case: expected <case>/task.json")
    with ProcessPoolExecutor(options.jobs) as pool:
        lines = list(pool.map(partial(predict, proposers=options.proposers.split(",")), folders))
    options.out.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    seconds = [line["seconds"] for line in lines]
    median = statistics.median(seconds)
    print(f"{len(lines)} cases, in seconds of CPU: median {median:.2f}, worst {max(seconds):.2f}")


if __name__ == "__main__":
    main()
