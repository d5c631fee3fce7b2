"""How small the model's view of a page is, and whether it still shows the true nodes.

    python benchmarks/views.py CORPUS

The view is made from task.json alone. truth.json only says where to look afterwards.
"""

import argparse
import gzip
import json
from pathlib import Path
from statistics import median
from typing import NamedTuple

from webmend.extract import Extractor
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.project.models import ModelPolicy
from webmend.project.schema import Schema
from webmend.project.selectors import Layout, Selectors
from webmend.repair.proposers.model.view import Interest, view


class Sighting(NamedTuple):
    name: str
    broken: bool
    first: bool  # the true node, or the first of a list, is in the view of every page
    every: bool  # and so is every other item


def load(folder, entry):
    body = gzip.decompress((folder / entry["file"]).read_bytes())
    return Page(entry["url"], body, "text/html; charset=utf-8")


def holder(match):
    if hasattr(match, "tag"):
        return match
    return match.getparent().getparent() if match.is_tail else match.getparent()


def shown(compact, page, witness, many):
    """For each true node, whether it is there: the visible one, or else the embedded copy."""
    if xpath := witness.get("dom") or witness.get("meta"):
        found = map(holder, page.root.xpath(xpath))
        nodes = [n for n in found if n.text_content().strip() or not many]
        return [node in compact.elements for node in (nodes if many else nodes[:1])]
    return [f'"{witness["jsonld"].split(".")[1].split("[")[0]}":' in compact.text]


def interest_of(folder, task):
    keys = ("type", "many", "description")
    fields = {name: {key: field[key] for key in keys} for name, field in task["fields"].items()}
    layout = Layout(fields={name: field["xpath"] for name, field in task["fields"].items()})
    examples = [Example(load(folder, entry), [entry["values"]]) for entry in task["before"]]
    return Interest.of(Extractor(Schema(fields=fields), Selectors(layouts=[layout])), examples)


def measure(folder, limit):
    task = json.loads((folder / "task.json").read_bytes())
    interest = interest_of(folder, task)
    pages = [load(folder, entry) for entry in task["after"]]
    views = [(view(page, interest, limit), page) for page in pages]
    sightings = []
    for name, fact in json.loads((folder / "truth.json").read_bytes())["fields"].items():
        if fact.get("witness") and not fact["gone"]:
            seen = [shown(*pair, fact["witness"], task["fields"][name]["many"]) for pair in views]
            first, every = all(nodes[0] for nodes in seen if nodes), all(map(all, seen))
            broken = fact["status"] != "intact"
            sightings.append(Sighting(f"{folder.name} {name}", broken, first, every))
    return [(len(page.text), len(compact.text)) for compact, page in views], sightings


def share(flags):
    return f"{sum(flags)} of {len(flags)} ({sum(flags) / max(len(flags), 1):.1%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--characters", type=int, default=ModelPolicy().page_characters)
    parser.add_argument("--missing", action="store_true", help="name the fields that are missing")
    options = parser.parse_args()
    sizes, sightings = [], []
    for task in sorted(options.corpus.glob("*/task.json")):
        case_sizes, case_sightings = measure(task.parent, options.characters)
        sizes += case_sizes
        sightings += case_sightings
    if not sizes:
        parser.error(f"{options.corpus} holds no case")
    if options.missing:
        print(*(sighting.name for sighting in sightings if not sighting.first), sep="\n")
    ratio = median(whole / max(small, 1) for whole, small in sizes)
    print(f"{len(sizes)} pages: {ratio:.1f} times smaller at the median")
    print(f"median view: {median(small for _, small in sizes):,.0f} characters")
    print("true node present, all fields:", share([s.first for s in sightings]))
    print("true node present, broken fields:", share([s.first for s in sightings if s.broken]))
    print("with every item of a list, all fields:", share([s.every for s in sightings]))


if __name__ == "__main__":
    main()
