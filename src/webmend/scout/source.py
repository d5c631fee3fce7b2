"""Where a site's records come from, and how they are read."""

from dataclasses import dataclass, replace

from webmend.extract import Extractor, Page
from webmend.project.selectors import Layout, Selectors
from webmend.project.strategy import Strategy
from webmend.repair.proposers.interface import Example
from webmend.skills.playbook import ProbeName

CHEAPEST_FIRST: dict[ProbeName, str] = {
    "json_ld": "JSON-LD in the server's HTML",
    "app_state": "JSON embedded in the server's HTML",
    "html": "the server's HTML",
    "api": "the page's own API call",
    "render": "the page as a browser renders it",
}


@dataclass(frozen=True)
class Source:
    probe: ProbeName
    strategy: Strategy
    extractor: Extractor
    examples: list[Example]  # with no records, if the site's own names were gone by

    @property
    def layout(self) -> Layout:
        return self.extractor.selectors.layouts[0]

    @property
    def known_good(self) -> list[Example]:
        return [example for example in self.examples if example.records]

    def with_layouts(self, layouts: list[Layout]) -> "Source":
        extractor = replace(self.extractor, selectors=Selectors(layouts=layouts))
        return replace(self, extractor=extractor)

    def identities(self, page: Page) -> set[str]:
        """One for each of the page's records that passes."""
        key, records = self.extractor.schema.key, self.extractor(page).records
        sound = (record.plain() for record in records if not record.problems)
        return {
            str([values[name] for name in key] or values)
            for values in sound
            if any(values.values())
        }
