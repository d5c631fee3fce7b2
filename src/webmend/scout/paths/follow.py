"""The selectors by which a family's pages lead on."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from webmend.project.selectors import Selector
from webmend.project.site import target_of
from webmend.scout.paths.addresses import unpaged
from webmend.scout.paths.survey import BARE, Stop
from webmend.skills.features.links import ANCHORS


def selectors_for(
    stops: Iterable[Stop], wanted: Collection[str], records: Collection[str], *, bare: bool
) -> dict[str, Selector]:
    """Anchors are taken wherever they stand, since the families' patterns do the choosing.

    With `bare`, a link to a record loses its query.
    """
    finds: dict[Selector, set[str]] = defaultdict(set)
    for link in (link for stop in stops for link in stop.links if link.url in wanted):
        finds[link.selector].add(link.url)
        if bare and link.url not in records and link.url.partition("?")[0] in records:
            finds[link.selector.model_copy(update={"regex": BARE})].add(link.url.partition("?")[0])
    follow: dict[str, Selector] = {}
    covered: set[str] = set()
    for selector in sorted(
        finds, key=lambda s: (s.xpath != ANCHORS, s.regex or "", -len(finds[s]))
    ):
        if finds[selector] - covered:
            covered |= finds[selector]
            for name, named in _named(selector, finds[selector], records):
                follow[f"{name}_{len(follow) + 1}" if name in follow else name] = named
    return follow


def _named(
    selector: Selector, urls: set[str], records: Collection[str]
) -> Iterator[tuple[str, Selector]]:
    """Links to records get a name of their own where they can, so that their loss is noticed."""
    sections = {target_of(url).split("/")[1] for url in records if target_of(url).count("/") > 1}
    section = sections.pop() if len(sections) == 1 else ""
    to_records = [url in records for url in urls]
    if selector != Selector(xpath=ANCHORS):
        is_onward = all(unpaged(url) != url for url in urls)
        yield "records" if all(to_records) else "next" if is_onward else "links", selector
    elif any(to_records) and section.replace("-", "").isalnum():
        test = f"contains(@href, '/{section}/')"
        yield "records", Selector(xpath=f"//a[{test}]/@href")
        yield "listings", Selector(xpath=f"//a[not({test})]/@href")
    else:
        yield "links", selector
