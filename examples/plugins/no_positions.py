"""A gate check that refuses selectors which count elements, such as `//div[3]/p`.

A policy names it as `gate_checks: [plugins.no_positions.check]`.
"""

import re
from collections.abc import Iterator, Sequence

from webmend.repair.gate.reading import Finding, Reading


def check(readings: Sequence[Reading]) -> Iterator[Finding]:
    """Each reading is one changed or known-good page, as the candidate reads it."""
    for reading in readings:
        for name, selector in reading.layout.fields.items():
            if re.search(r"\[\d+\]", selector.xpath or ""):
                yield Finding(name, "no_positions", f"{selector} picks an element by its position")
