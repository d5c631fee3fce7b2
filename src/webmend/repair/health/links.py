"""Fewer links are no break while the same records are reached. These checks find lost ones."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from operator import attrgetter, itemgetter

from webmend.crawl.paging import DEAD_LINKS, is_further_page
from webmend.extract import Extraction
from webmend.extract.results import FOLLOW, ROWS
from webmend.extract.select import select
from webmend.history.cases import Alarm
from webmend.history.ledger import Ledger
from webmend.history.spool import distinct, grouped, indexed, spooled, where
from webmend.history.tables import Event, Visit
from webmend.learn.built_links import offered
from webmend.learn.links import absolute, links_of, next_selector
from webmend.page import Page
from webmend.page.embedded import leaves
from webmend.page.listings import says_it_is_empty
from webmend.page.outline import outline_of
from webmend.page.text import text_of
from webmend.page.words import phrase
from webmend.project.site import Site, target_of
from webmend.repair.health.comparison import Comparison
from webmend.repair.health.rows import NEW_TEXTS, NO_RECORDS
from webmend.repair.run_data import FamilyRunData, records_as_text

LINKS_LOST = "links_lost"
SAME_PAGES = 3  # Without a baseline, so many numbered pages have to be equal: 0 and 1 often are.


@dataclass(frozen=True)
class Coverage:
    """This is what one complete crawl reached, over all of its site's families."""

    site: Site
    families: Sequence[Comparison]

    def alarms(self) -> Iterator[Alarm]:
        for family in self.families:
            yield from self._repeated_pages(family)
            yield from self._ignored_values(family)
            yield from self._paging_that_goes_on(family)
            yield from self._unfollowed_links(family)
            yield from self._dead_ends(family)

    def unreached_families(self) -> Iterator[Alarm]:
        """Raise an alarm for a family of records to which a first crawl found no way."""
        pages = (page for one in self.families for page, _ in one.read(one.now.largest_first()))
        unreached = [
            f for f in self.families if f.now.schema.fields and not (f.now.visits or f.baseline)
        ]
        # Among many start requests, the odd one has no results.
        is_explained = all if self.site.start_requests else any
        if not unreached or is_explained(map(says_it_is_empty, pages)):
            return
        idle = [
            (one, name)
            for one in self.families
            for name, count in one.now.link_counts.items()
            if not count
        ]
        detail = f"no link led to a page of the family {unreached[0].now.family.name}"
        for one, name in idle:
            yield one.now.alarm(FOLLOW + name, NO_RECORDS, detail, one.now.visits)
        if not idle:
            yield unreached[0].now.alarm(ROWS, NO_RECORDS, f"{detail}; check its match: pattern")

    @cached_property
    def reached(self) -> Set[str]:
        run, ledger = self.families[0].run, Ledger(self.families[0].now.family.project.state)
        asked = ledger.spool("SELECT url FROM attempts WHERE run = ?", run.run)
        visited = (url for family in self.families for url in family.now.visits)
        probed = {event.detail["url"] for event in self._probes}
        urls = chain(map(itemgetter("url"), asked), visited)
        return indexed((url, None) for url in urls if url not in probed).keys()

    @cached_property
    def _probes(self) -> list[Event]:
        run, ledger = self.families[0].run, Ledger(self.families[0].now.family.project.state)
        return ledger.rows(Event, "kind = 'paging_probed' AND run = ?", run.run)

    def _has_lost_records(self, baseline: str) -> bool:
        """Tell whether records of that run are missing because their page was not asked for."""
        for family in self.families:
            is_own = family.before.run == baseline
            before = family.before if is_own else FamilyRunData(family.now.family, baseline)
            lost = where(before.items, lambda item: item["url"] not in self.reached)
            if lost and distinct(records_as_text(lost), beyond=records_as_text(family.now.items)):
                return True
        return False

    def _paging_that_goes_on(self, family: Comparison) -> Iterator[Alarm]:
        """Tell whether the listing pages that the crawl no longer reached have more to give."""
        now = family.now
        for probe in (event.detail for event in self._probes if event.family == now.family.name):
            unread = set(map(str, probe["records"]))
            unread.difference_update(records_as_text(now.items if unread else []))
            rows = [record for record in probe["records"] if str(record) in unread]
            links = [
                url
                for url in probe["links"]
                if url not in self.reached
                and self.site.family_of(url) not in (None, now.family.name)
            ]
            if (rows or links) and (parent := now.visits.get(probe["parent"])):
                count = len(rows or links)
                detail = f"paging ends early: {probe['url']} still lists {count} unread records"
                for name in _leading_to(family, parent, [probe["url"]]):
                    yield now.alarm(FOLLOW + name, LINKS_LOST, detail, [parent.url])

    def _repeated_pages(self, family: Comparison) -> Iterator[Alarm]:
        """Find pages of one list that all show the same, as when the site ignores `?page=`."""
        now, known = family.now, family.before.visits
        listing = spooled(v for v in now.visits.values() if v.listed and not v.problems)
        alike = grouped(listing, attrgetter("listed"))
        for first, *others in (visits for visits in alike if visits[0].size > 1):
            visits = [first, *(visit for visit in others if is_further_page(visit.url, first.url))]
            if self.site.start_requests:
                # Two searches may well have the same results, which two pages of one may not.
                visits = _linked(now, visits) or [first]
            former = [known[visit.url] for visit in visits if visit.url in known]
            # Pages past the end of a shorter list may show its last page, which is seldom full.
            is_new = len({v.listed for v in former}) > 1 and first.size >= max(
                v.size for v in former
            )
            numbered = [
                v for v in visits if re.sub(r"\d+", "", v.url) == re.sub(r"\d+", "", visits[-1].url)
            ]
            is_unknown = not family.baseline or (
                family.is_other_window and not _repeats(family.before)
            )
            if is_new or (is_unknown and len(numbered) >= SAME_PAGES and now.has_rows(first.url)):
                urls = [visit.url for visit in visits]
                detail = f"{len(urls)} pages of the list show the same records"
                names = _leading_to(family, first, urls[1:])
                for target in [FOLLOW + name for name in names] or [ROWS]:
                    yield now.alarm(target, "paging_repeats", detail, urls)

    def _ignored_values(self, family: Comparison) -> Iterator[Alarm]:
        """Find start requests that now all give one list, as when a parameter has a new name."""
        now, before = family.now, family.before
        if not self.site.start_requests or len(_repeats(now)) + 1 < len(now.visits):
            return
        had = [visit.listed for visit in before.visits.values() if visit.size > 1]
        # In another window, overlaps are to be expected if there ever were any.
        differed = len(set(had)) >= (max(len(had), 2) if family.is_other_window else 2)
        if differed and len(now.visits) >= SAME_PAGES:
            detail = f"all {len(now.visits)} requests give the same list; check their parameters"
            target = ROWS if now.items else FOLLOW + now.link_counts.most_common(1)[0][0]
            yield now.alarm(target, "paging_repeats", detail, now.visits)

    def _dead_ends(self, family: Comparison) -> Iterator[Alarm]:
        """Find full pages whose link to the next one now leads nowhere, or to the same again."""
        now, before = family.now, family.before
        if family.is_other_window or (len(now.visits) >= len(before.visits) and not _repeats(now)):
            return
        dead, had = _dead_links(now), _dead_links(before)
        # Some lists link onward from their last page too, and a page counter always does.
        if len(dead) <= len(had):
            ends = {url: now.visits[parent] for url, parent in dead.items() if url in before.visits}
            dead = {url: last.url for url, last in ends.items() if self._goes_on(family, last)}
        if not (dead and self._has_lost_records(before.run)):
            return
        full = max(visit.size for visit in before.visits.values())
        for url, parent in dead.items():
            if (visit := now.visits[parent]).size >= full:
                detail = f"paging ends early: {url} is linked, but gives no further page"
                for name in _leading_to(family, visit, [url]):
                    yield now.alarm(FOLLOW + name, LINKS_LOST, detail, [parent])

    def _goes_on(self, family: Comparison, last: Visit) -> bool:
        """Tell whether the last page that was read offers its reader more, in another way."""
        for page, _ in family.read([last]):
            url = linked_next_page(page) if page.json is None else None
            is_linked = bool(url and url not in self.reached and is_further_page(url, page.url))
            return is_linked or _may_load_more(family, page)
        return False

    def _unfollowed_links(self, family: Comparison) -> Iterator[Alarm]:
        """Find pages that led to what is lost, and still have such links for a reader."""
        now, lost = family.now, self._lost_by_parent(family)
        if not (lost and self._has_lost_records(family.before.run)):
            return
        parents = sorted(lost, key=lambda url: -len(lost[url]))
        formerly = indexed((now.landed(url), visit) for url, visit in family.before.visits.items())
        found: dict[str, dict[str, list[str]]] = defaultdict(dict)
        for page, read in (pages := family.read(now.visits[url] for url in parents)):
            former = formerly[page.url].links or {}
            for name in _leading_to(family, now.visits[page.url], lost[page.url]):
                if missed := self._missed(
                    family, page, read, lost[page.url], name, former.get(name, 0)
                ):
                    found[name][page.url] = missed
        for name, by_page in found.items():
            missed = sorted({url for urls in by_page.values() for url in urls})
            is_there = any(target_of(missed[0]) in page.text for page, _ in pages)
            how = "are on the pages but were not followed" if is_there else "are no longer found"
            detail = f"{len(missed)} links {how}, such as {missed[0]}"
            yield now.alarm(FOLLOW + name, LINKS_LOST, detail, by_page)

    def _lost_by_parent(self, family: Comparison) -> dict[str, list[str]]:
        found = family.before.links_found.items()
        children = indexed((family.now.landed(parent), urls) for parent, urls in found)
        lost = ((p, [u for u in urls if u not in self.reached]) for p, urls in children.items())
        visits = family.now.visits
        return {p: urls for p, urls in lost if urls and p in visits and not visits[p].problems}

    def _missed(
        self, family: Comparison, page: Page, read: Extraction, lost: list[str], name: str, had: int
    ) -> list[str]:
        followed, shapes = read.links.get(name, []), set(map(self.shape, lost))
        drop = had - len(followed) if shapes & set(map(self.shape, followed)) else len(lost)
        is_a_listing = family.now.has_rows(page.url) or not family.now.schema.fields
        is_paging = is_a_listing and all(
            self.site.family_of(url) == family.now.family.name and is_further_page(url, page.url)
            for url in lost
        )
        if family.extractor.selectors.layouts[read.layout or 0].is_built(name):
            still_there = offered(family.extractor, page, name) & set(lost) - set(followed)
            if still_there or page.json is None:
                return sorted(still_there)
        if 2 * len(strays := self._strays(family, followed)) >= len(lost):
            return strays
        if page.json is not None:
            is_over = says_it_is_empty(page) or (is_paging and not has_new_cursor(family, page))
            return [] if followed or is_over else lost
        links = (link for link in links_of(page) if link.place not in family.unfollowed_places)
        unvisited = {link.url for link in links if self.site.covers(link.url)} - self.reached
        if is_paging:
            linked = sorted(unvisited & {*lost, linked_next_page(page)})
            return linked or (lost if _may_load_more(family, page) else [])
        missed = [url for url in unvisited if self.shape(url) in shapes]
        if not (missed or followed or says_it_is_empty(page)):
            # The addresses have changed too, or what leads to them is no longer an anchor.
            is_named = any(f"{target_of(url)}{end}" in page.text for url in lost for end in "\"'")
            has_items = is_named or texts_beyond_the_frame(family, page) >= NEW_TEXTS
            has_items = has_items or family.has_new_parts(page)
            return sorted(unvisited) or (lost if has_items else [])
        return sorted(missed) if drop > 0 and 2 * len(missed) >= drop else []

    def _strays(self, family: Comparison, followed: list[str]) -> list[str]:
        """List the site's new links that a selector finds, and that no family takes."""
        former = {
            u for _, read in family.former_pages for urls in read.links.values() for u in urls
        }
        new = (url for url in set(followed) - former if self.site.covers(url))
        return sorted(url for url in new if not self.site.family_of(url))

    def shape(self, url: str) -> object:
        return self.site.family_of(url), url.partition("?")[0].rstrip("/").count("/")


def _repeats(data: FamilyRunData) -> set[str]:
    """Return the pages that list just what an earlier one did."""
    first: dict[str, str] = {}
    listing = (visit for visit in data.visits.values() if visit.listed and visit.size > 1)
    return {v.url for v in listing if first.setdefault(v.listed or "", v.url) != v.url}


def _linked(data: FamilyRunData, visits: list[Visit]) -> list[Visit]:
    """Keep the pages that lead to another of them, or that another leads to."""
    urls = {visit.url for visit in visits}
    pairs = ((parent, url) for parent in urls for url in data.links_found.get(parent, ()))
    linked = {url for pair in pairs if pair[1] in urls for url in pair}
    return [visit for visit in visits if visit.url in linked]


def _dead_links(data: FamilyRunData) -> dict[str, str]:
    """Give the further pages of lists that were followed in vain, each with the one before."""
    rows = Ledger(data.family.project.state).query(DEAD_LINKS, data.run, data.family.name)
    repeats, found = _repeats(data), data.links_found
    pairs = [(row["url"], row["parent"]) for row in rows]
    pairs += [(url, parent) for parent in found for url in found[parent] if url in repeats]
    return {
        url: parent
        for url, parent in pairs
        if is_further_page(url, parent) and (data.has_rows(parent) or not data.schema.fields)
    }


def _may_load_more(family: Comparison, page: Page) -> bool:
    """Tell whether a list ends on a full page, with something new that may bring the rest."""
    full = max(visit.size for visit in family.before.visits.values())
    # A selector for every link counts one fewer without the link to the next page.
    return family.now.visits[page.url].size >= full - 1 and family.has_new_parts(page, buttons=True)


def has_new_cursor(family: Comparison, page: Page) -> bool:
    """Tell whether JSON names its next page under a key that the former pages did not have."""
    known = {path for former, _ in family.former_pages for path, _ in leaves(former.json)}
    return any(
        value and path not in known and "next" in phrase(" ".join(map(str, path))).split()
        for path, value in leaves(page.json)
        if all(isinstance(step, str) for step in path)
    )


def texts_beyond_the_frame(family: Comparison, page: Page) -> int:
    """Count the texts that the former pages did not have beside their followed links."""
    if page.json is not None:
        return sum(any(isinstance(step, int) for step in path) for path, _ in leaves(page.json))
    frame = {
        text
        for former, read in family.former_pages
        for followed in [{url for urls in read.links.values() for url in urls}]
        for text in set(outline_of(former).runs)
        - {a.text for a in links_of(former) if a.url in followed}
    }
    return len(family.new_texts(outline_of(page).runs, frame))


def linked_next_page(page: Page) -> str | None:
    selector = next_selector(page)
    return absolute(page.base_url, text_of(select(selector, page)[0])) if selector else None


def _leading_to(family: Comparison, visit: Visit, urls: Sequence[str]) -> list[str]:
    """Name the link selectors that led from a page to these, as well as that can be told."""
    for _, read in family.former_pages:
        names = [name for name, links in read.links.items() if not set(urls).isdisjoint(links)]
        if names:
            return names[:1]
    now = visit.links or {}
    had = (former.links or {}) if (former := family.before.visits.get(visit.url)) else {}
    fewer = [name for name in now if now[name] < had.get(name, 0)]
    return fewer or sorted(now, key=lambda name: abs(had.get(name, now[name]) - len(urls)))[:1]
