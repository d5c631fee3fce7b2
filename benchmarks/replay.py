"""What replaying fixtures costs, as a multiple of parsing their pages.

    python benchmarks/replay.py CORPUS [--fixtures 1000]

Each case of the redesigns corpus is a family, whose old pages are repeated as its fixtures and
replayed with its old selectors. Both sides start from bytes, and are timed in processor seconds.
"""

import argparse
import time
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

from redesigns import known_good_of

from webmend.repair.gate import replay


def unparsed(examples, count):
    return [replace(e, page=replace(e.page)) for e in islice(cycle(examples), count)]


def seconds(work, *arguments):
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def parse(examples):
    return [example.page.root for example in examples]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--fixtures", type=int, default=1000)
    options = parser.parse_args()
    folders = sorted(task.parent for task in options.corpus.glob("*/task.json"))
    if not folders:
        parser.error(f"{options.corpus} holds no case")
    parsing = replaying = 0
    for index, folder in enumerate(folders):
        count = len(range(index, options.fixtures, len(folders)))
        current, examples = known_good_of(folder)
        parsing += seconds(parse, unparsed(examples, count))
        replaying += seconds(replay, current, unparsed(examples, count))
    print(f"{options.fixtures} fixtures: parsing {parsing:.1f} s, replay {replaying:.1f} s")
    print(f"replay costs {replaying / parsing:.1f} times parsing")


if __name__ == "__main__":
    main()
