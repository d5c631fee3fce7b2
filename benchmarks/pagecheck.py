"""The page check on real pages, all of which are good: its false alarms and its cost.

Each page is also cut at a random point, with no Content-Length to give that away.

python benchmarks/pagecheck.py FOLDER...
"""

import argparse
import gzip
import json
import random
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from webmend.crawl.pagecheck import check_page
from webmend.page import Page


def pages_in(folder: Path) -> Iterator[tuple[Path, str]]:
    for task in sorted(folder.rglob("task.json")):
        listed = json.loads(task.read_bytes())
        for page in (*listed["before"], *listed["after"]):
            yield task.parent / page["file"], page["url"]
    for case in sorted(folder.rglob("case.json")):
        yield case.parent / "page.html.gz", json.loads(case.read_bytes())["url"]


def measure(folder: Path) -> None:
    parsing, checking, alarms, cuts_seen = [], [], 0, 0
    rng = random.Random(1)
    for path, url in pages_in(folder):
        page = Page(url, gzip.decompress(path.read_bytes()), "text/html; charset=utf-8")
        started = time.process_time()
        _ = page.root
        parsed = time.process_time()
        verdict = check_page(page, status=200, headers={}, requested_url=url)
        checking.append(time.process_time() - parsed)
        parsing.append(parsed - started)
        cut = Page(url, page.body[: rng.randrange(len(page.body))], page.content_type)
        cuts_seen += check_page(cut, status=200, headers={}, requested_url=url).outcome != "valid"
        if verdict.outcome != "valid":
            alarms += 1
            print(f"  {path.relative_to(folder)}: {verdict.outcome}, {verdict.reason}")
    total = len(parsing)
    typical = median(check / parse for check, parse in zip(checking, parsing, strict=True))
    print(
        f"{folder.name}: {total - alarms} of {total} valid ({1 - alarms / total:.1%}); "
        f"checking takes {sum(checking) / sum(parsing):.2f} of the time of parsing "
        f"(median {typical:.2f}); {cuts_seen} of {total} cut copies are refused"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        measure(folder)
