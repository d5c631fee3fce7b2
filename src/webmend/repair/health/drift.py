"""Where fingerprints show that a page has changed, the learner and the gate take a closer look."""

from collections import Counter
from collections.abc import Iterator

from webmend.extract.results import FOLLOW
from webmend.history.cases import Alarm
from webmend.history.spool import spooled
from webmend.repair.drift import broken_targets
from webmend.repair.gate.reading import Reading, read_changed
from webmend.repair.gate.values import StrictChecker
from webmend.repair.health.comparison import Comparison

DRIFT, DOUBTED = "drift", "doubted"
AUDITED_PAGES = 6
DOUBTED_PAGES = 2  # One may be an odd product.


def drifted_fields(comparison: Comparison, *, failing: bool) -> Iterator[Alarm]:
    """Ask whether fields whose values stand in new places, or look new, still read the right node.

    In a family that fails its checks, the page has changed for certain, so every field is audited.
    """
    now = comparison.now
    if not (comparison.baseline or comparison.examples):
        return
    pages = _changed_pages(comparison)
    pages = {name: urls for name, urls in pages.items() if not _may_lack(comparison, name, urls)}
    urls = Counter(url for changed in pages.values() for url in changed)
    if failing:
        urls.update({visit.url: len(now.schema.fields) for visit in now.kept if visit.problems})
    if not (urls and comparison.examples):
        return
    known = {example.page.url for example in comparison.examples}
    visits = (
        now.visits[url] for url in sorted(urls, key=lambda url: (-urls[url], url not in known))
    )
    # The odd failing page is below the threshold, and a canary's pages are judged by the rollout.
    sample = (v for v in visits if v.version == now.version and (failing or not v.problems))
    audited = now.first_pages(sample, AUDITED_PAGES)
    shown = [page.url for page in audited]
    examples = sorted(comparison.examples, key=lambda e: e.page.url not in shown)[:AUDITED_PAGES]

    def is_wanted(target: str) -> bool:
        return bool(pages.get(target)) or (failing and not target.startswith(FOLLOW))

    for target, reason in broken_targets(
        comparison.extractor, examples, audited, is_wanted
    ).items():
        yield now.alarm(target, DRIFT, reason, shown)


def _may_lack(comparison: Comparison, name: str, urls: list[str]) -> bool:
    """Tell whether new pages only lack an optional field, which a few fixtures happen to have."""
    now = comparison.now
    if comparison.baseline or now.schema.fields[name].required is not False:
        return False
    having = {item["url"] for item in now.items if item["record"].get(name) is not None}
    known = (example.page.url for example in comparison.examples)
    return len(having) > len(urls) and having.union(known).isdisjoint(urls)


def _changed_pages(comparison: Comparison) -> dict[str, list[str]]:
    """List the pages on which most of a field's new values have a fingerprint never seen before."""
    lead: dict[str, Counter[str]] = {name: Counter() for name in comparison.now.schema.fields}
    for item, changed in comparison.changed_fields():
        for name in changed & lead.keys():
            lead[name][item["url"]] += 1 if comparison.novelties(item, name) else -1
    return {name: list(+by_url) for name, by_url in lead.items() if +by_url}


def doubted_values(comparison: Comparison) -> Iterator[Alarm]:
    """Find values that pass a crawl's checks, but that the gate would refuse from a proposer.

    One is a list price that has taken over the selector, beside the lower price to pay.
    """
    now = comparison.now
    if not (comparison.baseline or comparison.examples):
        return
    for name in (n for n, field in now.schema.fields.items() if field.kind.has_lookalikes):
        urls: Counter[str] = Counter()
        for item, changed in comparison.changed_fields():
            if rank := 2 * bool(comparison.novelties(item, name)) + (name in changed):
                urls[item["url"]] |= rank
        visits = (now.visits[url] for url, _ in urls.most_common() if url in now.visits)
        passing = spooled(v for v in visits if v.version == now.version and not v.problems)
        if not (passing and (examples := comparison.examples)):
            continue
        pages = comparison.read(passing)
        checker = StrictChecker([Reading(comparison.extractor, e.page, e) for e in examples])
        readings = read_changed(comparison.extractor, [page for page, _ in pages], examples)
        doubts = {r.page.url: doubt for r in readings if (doubt := next(checker(r, [name]), None))}
        if len(doubts) >= min(DOUBTED_PAGES, len(now.visits)):
            detail = (
                f"on {len(doubts)} of {len(pages)} changed pages ({min(doubts.values()).detail})"
            )
            yield now.alarm(name, DOUBTED, detail, doubts)
