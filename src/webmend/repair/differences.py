"""This module words how two candidates read a target differently, for the person who decides."""

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from webmend.extract.results import ROWS
from webmend.repair.gate.reading import Reading, shown


def difference(target: str, these: Sequence[Reading], those: Sequence[Reading]) -> str:
    """Return the first two values that differ and their page, as the end of a sentence."""
    for this, that in zip(these, those, strict=True):
        ours, theirs = _values(target, this), _values(target, that)
        if target == ROWS and len(ours) != len(theirs):
            return f": {len(ours)} and {len(theirs)} rows on {this.page.url}"
        for a, b in zip_longest(ours, theirs):
            if a != b:
                return f": {shown(a)} and {shown(b)} on {this.page.url}"
    return ""


def _values(target: str, reading: Reading) -> list[Any]:
    """Keep a field's gaps, so that both values come from the same record."""
    if target in reading.extractor.schema.fields:
        return [record.get(target) for record in reading.records]
    return reading.output(target)
