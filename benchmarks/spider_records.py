"""Repair Python spiders for the corpus of pages with one record, with no model.

    python benchmarks/spider_records.py CORPUS/redesigns --out FOLDER [--half tuned|aside]
    python CORPUS/score.py FOLDER/cases FOLDER/predictions.jsonl

Each case becomes a spider in the next of five styles. The values that are scored are those that the
patched spider yields. A field that goes to a person is taken out of the spider, and the others are
repaired again, since redesigns.py also scores each field by itself. No truth is read.
"""

import argparse
import json
import re
import shutil
import zlib
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from redesigns import cases, load, pages
from spider_styles import STYLES, Callback, Field, spider_files

from webmend.repair.mend import mend
from webmend.repair.proposers.registry import BuiltinProposer
from webmend.repair.spiders.evidence import CallbackEvidence
from webmend.repair.spiders.mend import mend_callback
from webmend.repair.spiders.running import KeptCall

SPIDER = {"module": "site_spider", "class": "Site", "file": "site_spider.py", "attributes": {}}
CALL = {"callback": "parse", "meta": {}, "cb_kwargs": {}, "status": 200, "method": "GET"}


class OldPagesAreGood(CallbackEvidence):
    """No crawl has recorded the old pages' items, so the first replay stands for that crawl."""

    @property
    def reproduced(self):
        return [call for call in self.known_good if not self.outcomes[call].error]

    volatile = frozenset()


def half_of(case):
    """Split by site, so that no site is in both halves."""
    return ("tuned", "aside")[zlib.crc32(case.split("_")[0].encode()) % 2]


def repair(root, style, callback, old, new):
    root.mkdir(parents=True, exist_ok=True)
    for name, text in spider_files(style, [callback]).items():
        (root / name).write_text(text)
    calls = (
        [KeptCall(p, CALL | {"url": p.url, "spider": SPIDER}) for p in ps] for ps in (old, new)
    )
    solve = partial(mend, proposers=[BuiltinProposer()], one_layout=True)
    return mend_callback(OldPagesAreGood(root, *calls), solve)


def left_to_a_person(result, names):
    """Return the fields for which there is no change, with the reasons."""
    left = {
        part.part.uses[target].output if target in part.part.uses else target: why
        for part in result.parts
        for target, why in part.unrepaired.items()
    }
    left |= {finding.target: finding.detail for finding in result.findings}
    errors = [result.evidence.outcomes[call].error for call in result.evidence.changed]
    if not (left or result.patched) and any(errors):
        left = {"": max(errors)}
    own = {name: why for name, why in left.items() if name in names}
    return own or dict.fromkeys(names if left else (), next(iter(left.values()), ""))


def predict(job, out):
    folder, style = job
    task = load(folder)[0]
    old, new = (pages(folder, task, when) for when in ("before", "after"))
    fields = {n: Field(f["xpath"], f["type"], f["many"]) for n, f in task["fields"].items()}
    callback = Callback("parse", fields, [p.text for p in old], [p.text for p in new])
    answers, ending = {}, None
    while fields:
        result = repair(
            out / "spiders" / folder.name, style, replace(callback, fields=fields), old, new
        )
        left = left_to_a_person(result, fields)
        ending = ending or ("person" if left else "change" if result.complete else "nothing")
        answers |= {name: {"decision": "abstained", "note": why} for name, why in left.items()}
        fields = {name: field for name, field in fields.items() if name not in left}
        if not left:
            break
    outcomes = result.patched.outcomes if result.patched else result.evidence.outcomes
    mended = {part.part.uses[t].output for part in result.parts for t in part.mended}
    for name in fields:
        records = (outcomes[call].records for call in result.evidence.changed)
        values = [found[0].get(name) if found else None for found in records]
        answers[name] = {"decision": "repaired" if name in mended else "kept", "values": values}
    literals = list(result.edits.values())
    return {
        "case": folder.name,
        "style": style,
        "ending": ending,
        "fields": answers,
        "new": literals,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--half", choices=["tuned", "aside"])
    parser.add_argument("--only", default="", help="a regex for the cases' names")
    parser.add_argument("--jobs", type=int, default=1)
    options = parser.parse_args()
    jobs = [
        (folder.resolve(), STYLES[number % len(STYLES)])
        for number, folder in enumerate(cases(options.corpus))
        if options.half in (None, half_of(folder.name)) and re.search(options.only, folder.name)
    ]
    if not jobs:
        parser.error(f"{options.corpus} holds no such case: expected <case>/task.json")
    shutil.rmtree(chosen := options.out / "cases", ignore_errors=True)
    chosen.mkdir(parents=True)
    endings = Counter()
    with (
        ProcessPoolExecutor(options.jobs) as pool,
        (options.out / "predictions.jsonl").open("w") as file,
    ):
        lines = pool.map(partial(predict, out=options.out.resolve()), jobs)
        for (folder, _), line in zip(jobs, lines, strict=True):
            (chosen / folder.name).symlink_to(folder)
            print(json.dumps(line), file=file, flush=True)
            endings[line["ending"]] += 1
    print(f"{len(jobs)} spiders, at the first try: {dict(endings)}")


if __name__ == "__main__":
    main()
