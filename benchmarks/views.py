"""How small the model's view of a page is, and whether it still shows the true nodes.

    python benchmarks/views.py CORPUS

The view is made from task.json alone. truth.json only says where to look afterwards.
"""

import argparse
import gzip
import json
from pathlib import Path
from statistics import median

from webmend.extract import Page
from webmend.project.models import ModelPolicy
from webmend.project.schema import Schema
from webmend.repair.proposers.interface import Example
from webmend.repair.proposers.model.relevance import Interest
from webmend.repair.proposers.model.view import View, view


def load(folder: Path, entry: dict) -> Page:
    body = gzip.decompress((folder / entry["file"]).read_bytes())
    return Page(entry["url"], body, "text/html; charset=utf-8")


def shows(shown: View, page: Page, witness: dict, many: bool) -> bool:
    """The visible node where there is one, with every item of a list; else the embedded copy."""
    if xpath := witness.get("dom") or witness.get("meta"):
        found = (m if hasattr(m, "tag") else m.getparent() for m in page.root.xpath(xpath))
        nodes = [n for n in found if n.text_content().strip() or n.tag in ("img", "meta", "time")]
        return all(node in shown.elements for node in (nodes if many else nodes[:1]))
    return f'"{witness["jsonld"].split(".")[1].split("[")[0]}":' in shown.text


def measure(folder: Path, limit: int) -> tuple[list[tuple[int, int]], dict[str, bool]]:
    task = json.loads((folder / "task.json").read_bytes())
    keys = ("type", "many", "description")
    fields = {name: {key: field[key] for key in keys} for name, field in task["fields"].items()}
    examples = [Example(load(folder, entry), [entry["values"]]) for entry in task["before"]]
    interest = Interest.of(Schema(fields=fields), examples)
    pages = [load(folder, entry) for entry in task["after"]]
    views = [(view(page, interest, limit), page) for page in pages]

    truth = json.loads((folder / "truth.json").read_bytes())["fields"]
    present = {
        f"{folder.name} {name}": all(
            shows(*v, fact["witness"], fields[name]["many"]) for v in views
        )
        for name, fact in truth.items()
        if fact.get("witness") and not fact["gone"]
    }
    return [(len(page.text), len(shown.text)) for shown, page in views], present


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--characters", type=int, default=ModelPolicy().page_characters)
    parser.add_argument("--missing", action="store_true", help="name the fields that are missing")
    options = parser.parse_args()
    sizes, present = [], {}
    for task in sorted(options.corpus.glob("*/task.json")):
        case_sizes, case_present = measure(task.parent, options.characters)
        sizes += case_sizes
        present |= case_present
    if not sizes:
        parser.error(f"{options.corpus} holds no case")
    if options.missing:
        print(*(name for name, found in present.items() if not found), sep="\n")
    ratio = median(whole / max(small, 1) for whole, small in sizes)
    print(f"{len(sizes)} pages: {ratio:.1f} times smaller at the median")
    print(f"median view: {median(small for _, small in sizes):,.0f} characters")
    kept = sum(present.values())
    print(f"true node present: {kept} of {len(present)} fields ({kept / len(present):.1%})")


if __name__ == "__main__":
    main()
