"""Learn selectors from a corpus's old pages and their values alone.

    python benchmarks/learning.py CORPUS [--out FILE]

Reports how many fields get a selector that gives their values back and, where a case has several
old pages, how many selectors learnt from the first page hold on the others. The tasks' own XPaths
are never read.
"""

import argparse
import json
import statistics
from pathlib import Path

from redesigns import load, pages

from webmend.extract import Extractor
from webmend.extract.values import read
from webmend.fieldtypes.values import plain
from webmend.learn.examples import learn
from webmend.learn.tasks import Example
from webmend.page import Node
from webmend.project.selectors import Layout, Selectors


def comparable(value, field, page):
    """Without regard to case, spacing and order, as the corpus compares values."""
    items = value if isinstance(value, list) else [value]
    one = field.model_copy(update={"many": False})
    typed = (read([Node(None, str(item), data=item)], one, page).value for item in items if item)
    return sorted(field.kind.normalize(item).key for item in typed if item is not None)


def results(schema, taught, tried):
    """For each field, its selector and whether that gives the values of all the tried pages."""
    selectors = learn(schema, taught).selectors
    extractor = Extractor(schema, Selectors(layouts=[Layout(fields=selectors)]))
    records = [(example, extractor(example.page).records[0]) for example in tried]
    for name, field in schema.fields.items():
        holds = name in selectors and all(
            comparable(plain(record.values[name].value), field, example.page)
            == comparable(example.records[0][name], field, example.page)
            for example, record in records
        )
        yield {"field": name, "selector": str(selectors.get(name, "")), "holds": holds}


def measure(folder):
    task, schema = load(folder)
    old = zip(pages(folder, task, "before"), task["before"], strict=True)
    examples = [Example(page, [entry["values"]]) for page, entry in old]
    trials = {"given back": (examples, examples)}
    if len(examples) > 1:
        trials["held on other pages"] = (examples[:1], examples[1:])
    for trial, (taught, tried) in trials.items():
        yield from (
            {"case": folder.name, "trial": trial} | r for r in results(schema, taught, tried)
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--out", type=Path, help="write each field's selector here")
    options = parser.parse_args()
    folders = sorted(path.parent for path in options.corpus.glob("*/task.json"))
    if not folders:
        parser.error(f"{options.corpus} holds no case: expected <case>/task.json")
    lines = [line for folder in folders for line in measure(folder)]
    if options.out:
        options.out.write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    for trial in dict.fromkeys(line["trial"] for line in lines):
        holds = [line["holds"] for line in lines if line["trial"] == trial]
        print(f"{trial}: {sum(holds)} of {len(holds)} fields ({statistics.fmean(holds):.1%})")
    lengths = [len(line["selector"]) for line in lines if line["selector"]]
    print(f"median selector: {statistics.median(lengths):.0f} characters")


if __name__ == "__main__":
    main()
