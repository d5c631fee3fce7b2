"""This module recalls what the last healthy crawl found behind a page, and spots it on others."""

import re
from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any

from webmend.extract import Extractor
from webmend.history.cases import Case
from webmend.history.ledger import Ledger
from webmend.learn.links import links_of
from webmend.learn.similarity import missing
from webmend.page import Page
from webmend.page.document import once_per_page
from webmend.page.embedded import Document
from webmend.project import Family, Project
from webmend.project.schema import Schema
from webmend.project.site import Site
from webmend.repair.evidence import baseline_of
from webmend.repair.run_data import FamilyRunData

MAX_RECORDS = 2000  # No more than these are looked for on a page.
SHORTEST_NAME = 4  # A shorter text stands on a page by chance.
SHOWN = "//body//text()[not(ancestor::script or ancestor::style or ancestor::template)]"


@dataclass(frozen=True, eq=False)
class FormerRecord:
    family: str
    url: str
    values: dict[str, Any]
    identity: str
    names: list[str]  # its texts that no other record had, as `words` writes them

    def is_named_in(self, text: str) -> bool:
        return any(name in text for name in self.names)


def words(text: str) -> str:
    """Write a text so that another can be found in it as whole words."""
    found = re.findall(r"\w+", text.casefold())
    return f" {' '.join(found)} "


@once_per_page
def text_on(page: Page) -> str:
    """Return what a page shows, or the values of a JSON response."""
    if page.json is not None:
        return Document(None, page.json).text
    return " ".join(page.root.xpath("//text()" if page.is_xml else SHOWN))


def named_on(page: Page, records: Iterable[FormerRecord]) -> list[FormerRecord]:
    text = words(text_on(page))
    return [record for record in records if record.is_named_in(text)]


def identity_of(schema: Schema, record: dict[str, Any]) -> str:
    texts = [name for name, one in schema.fields.items() if one.kind.is_text]
    return str([record.get(name) for name in schema.key or texts or schema.fields])


def differing(schema: Schema, then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    fields = schema.fields.items()
    return [name for name, one in fields if not one.kind.same(then.get(name), now.get(name))]


def is_a_listing(family: Family) -> bool:
    """Tell whether a family's pages list rows or links, and are not one record each."""
    if not (family.schema().fields and family.selectors.versions()):
        return True
    return any(layout.rows for layout in Extractor.of(family).selectors.layouts)


@dataclass
class FormerSite:
    """This sets a site's baselines beside the run that a case is about."""

    project: Project
    case: Case
    _families: dict[str, "FormerFamily"] = field(default_factory=dict)
    _parts: dict[tuple[str, str], bool] = field(default_factory=dict)

    def __getitem__(self, name: str) -> "FormerFamily":
        if name not in self._families:
            family = Family(self.project, self.case.site, name)
            before = baseline_of(self.project, self.case, name)
            now = FamilyRunData(family, self.case.runs[-1])
            self._families[name] = FormerFamily(family, before or FamilyRunData(family, ""), now)
        return self._families[name]

    @cached_property
    def asked(self) -> set[str]:
        """Return the addresses that the case's run asked for, other than as a probe of paging."""
        sql = """SELECT url FROM attempts WHERE run = $1 AND url NOT IN (
            SELECT detail ->> 'url' FROM events WHERE run = $1 AND kind = 'paging_probed')"""
        return {row["url"] for row in Ledger(self.project.state).query(sql, self.case.runs[-1])}

    def family_of(self, url: str) -> str:
        return self._site.family_of(url) or ""

    @cached_property
    def _site(self) -> Site:
        return self.project.site(self.case.site)

    def pages_behind(self, url: str, family: str) -> Iterator[tuple[str, str]]:
        """Yield a page and all that were found through it, each with its family."""
        waiting, seen = deque([(url, family)]), {url}
        while waiting:
            yield (page := waiting.popleft())
            for link in self.links_from(*page):
                if link not in seen:
                    seen.add(link)
                    waiting.append((link, self.family_of(link)))

    def links_from(self, url: str, family: str) -> list[str]:
        """List what was first found on a page. A record's way back to its list does not count."""
        before = self[family].before
        found = [u for u in before.links_found.get(before.landed(url), ()) if self.family_of(u)]
        if self[family].is_a_listing:
            return found
        return [link for link in found if self._is_a_part(self.family_of(link), family)]

    def _is_a_part(self, name: str, of: str) -> bool:
        """Tell whether a family holds further records of another's, such as their reviews."""
        if (name, of) not in self._parts:
            other = self[name]
            children = (url for urls in other.before.links_found.values() for url in urls)
            leads_back = other.is_a_listing and of in map(self.family_of, children)
            self._parts[name, of] = name != of and bool(other.now.schema.fields) and not leads_back
        return self._parts[name, of]


@dataclass(frozen=True)
class FormerFamily:
    family: Family
    before: FamilyRunData  # This is empty if the family has no baseline.
    now: FamilyRunData

    @cached_property
    def is_a_listing(self) -> bool:
        return is_a_listing(self.family)

    @cached_property
    def current(self) -> Extractor | None:
        return Extractor.of(self.family) if self.family.selectors.versions() else None

    @cached_property
    def records(self) -> dict[str, list[FormerRecord]]:
        """Return the baseline's records by the address of their page."""
        schema, items = self.before.schema, self.before.items
        fields = [name for name, one in schema.fields.items() if one.kind.is_text]
        texts = [{words(str(i["record"].get(name) or "")) for name in fields} for i in items]
        counts = Counter(text for own in texts for text in own)
        found: dict[str, list[FormerRecord]] = {}
        for item, own in zip(items, texts, strict=True):
            names = [t for t in own if counts[t] == 1 and len(t.strip()) >= SHORTEST_NAME]
            url, values = item["url"], item["record"]
            record = FormerRecord(self.family.name, url, values, identity_of(schema, values), names)
            found.setdefault(url, []).append(record)
        return {asked: found.get(url, []) for asked, url in self.before.redirects.items()} | found

    @cached_property
    def delivered(self) -> set[str]:
        """Identify the records that the case's run still delivered."""
        items = (item for item in self.now.items if item["state"] == "delivered")
        return {identity_of(self.now.schema, item["record"]) for item in items}


@dataclass(frozen=True)
class Expected:
    """This is what one page led to in the baseline: its list's rows, and other families' pages."""

    site: FormerSite
    family: str
    url: str
    fields: Collection[str] = ()  # those whose values are sought on a record's page

    @property
    def own(self) -> FormerFamily:
        return self.site[self.family]

    @cached_property
    def pages(self) -> list[str]:
        """List the page and the others of its family that it led to."""
        pages, seen = [self.url], {self.url}
        for url in pages:
            links = [link for link in self.site.links_from(url, self.family) if link not in seen]
            seen.update(links)
            pages += [link for link in links if self.site.family_of(link) == self.family]
        return pages

    @cached_property
    def onward(self) -> dict[str, str]:
        """Give the family of each other page that those led to."""
        links = (link for url in self.pages for link in self.site.links_from(url, self.family))
        return {u: name for u in links if (name := self.site.family_of(u)) != self.family}

    @cached_property
    def items(self) -> set[str]:
        """Identify the rows and the onward pages, which is what a walk of the list counts."""
        rows = (r.identity for url in self.pages for r in self.own.records.get(url, ()))
        return {*self.onward, *(rows if self.own.is_a_listing else ())}

    @cached_property
    def kept(self) -> set[str]:
        """Identify the rows and the pages that the case's run still came to."""
        return self.site.asked | self.own.delivered

    @cached_property
    def lost_pages(self) -> list[str]:
        return [url for url in (*self.pages[1:], *self.onward) if url not in self.site.asked]

    @cached_property
    def records(self) -> list[FormerRecord]:
        behind = self.site.pages_behind(self.url, self.family)
        found = (record for url, name in behind for record in self.site[name].records.get(url, ()))
        return list(islice(found, MAX_RECORDS))

    @cached_property
    def lost_records(self) -> list[FormerRecord]:
        return [r for r in self.records if r.identity not in self.site[r.family].delivered]

    def is_named_on(self, page: Page) -> bool:
        """Tell whether a page shows any of the known records, or links to one."""
        return bool(named_on(page, self.records)) or _links_to(page, self.onward)

    def is_on(self, page: Page, *, anywhere: bool = False) -> bool:
        """Tell whether the page shows what was lost. With `anywhere`, its source may hold it."""
        text = f"{text_on(page)} {page.text}" if anywhere else text_on(page)
        shown = words(text)
        if self.own.is_a_listing:
            named = [record for record in self.lost_records if record.names]
            is_shown = not named or any(record.is_named_in(shown) for record in named)
            return is_shown or _links_to(page, self.lost_pages)
        for record in self.own.records.get(self.url, ()):
            values = [v for name in self.fields if (v := record.values.get(name)) is not None]
            if (record.names and not record.is_named_in(shown)) or missing(values, text):
                return False
        return True


def _links_to(page: Page, urls: Collection[str]) -> bool:
    return not {link.url for link in links_of(page)}.isdisjoint(urls)
