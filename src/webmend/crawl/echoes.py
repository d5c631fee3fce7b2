"""Paging that never ends: each page says what the one before it said, and leads to another."""

import re

from webmend.crawl.reader import Reading

MOST_ECHOES = 20  # in a row; a calendar may rightly have a few empty months
NUMBER = re.compile(r"\d+")


class Echoes:
    def __init__(self) -> None:
        self._expected: dict[str, tuple[int, int]] = {}  # by URL: what its parent said, how often

    def links_to_follow(self, url: str, reading: Reading) -> list[str]:
        """All of a page's links, less those that would go on with a series that only echoes."""
        series = NUMBER.sub("0", url)
        onward = {link for link in reading.links if NUMBER.sub("0", link) == series}
        before, echoes = self._expected.pop(url, (None, 0))
        if not onward or reading.visit.problems:  # pages that fail all look alike
            return reading.links
        others = [link for link in reading.links if link not in onward]
        said = hash((repr([item.record for item in reading.items]), *others))
        echoes = echoes + 1 if said == before else 0
        if echoes >= MOST_ECHOES:
            return others
        for link in onward:
            self._expected.setdefault(link, (said, echoes))
        return reading.links
