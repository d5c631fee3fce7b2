"""Once every link is visited, a crawl asks for a few pages that it no longer reached.

The verdict learns from them whether a list is shorter or lost. Nothing of them is delivered.
"""

from collections.abc import Iterable

from webmend.crawl.paging import pages_to_probe
from webmend.crawl.posts import KnownPosts
from webmend.crawl.reader import FamilyReader, PageResult
from webmend.crawl.starts import known_start
from webmend.history.baselines import baseline_for
from webmend.history.ledger import Ledger
from webmend.history.tables import Event, Run
from webmend.secrets import scrub_url


class Probes:
    def __init__(
        self, posts: KnownPosts, run: Run, listings: Iterable[FamilyReader], *, is_empty: bool
    ) -> None:
        """The ledger must have all of the run's rows. It `is_empty` if every page was missing."""
        ledger = Ledger(posts.project.state)
        parents: dict[str, str] = {}
        for reader in listings:
            if baseline := baseline_for(reader.family, run):
                parents |= pages_to_probe(ledger, run.run, reader.family.name, baseline.run)
        if is_empty and run.arguments:
            parents |= dict.fromkeys(known_start(ledger, run), "")
        requests = posts.requests_for(filter(posts.site.family_of, parents))
        self.waiting = list(requests.values())
        self.parents = {request.key: parents[key] for key, request in requests.items()}
        self.has_answered, self._run = False, run

    def event(self, key: str, family: str, outcome: str, reading: PageResult | None) -> Event:
        self.has_answered |= outcome == "valid"
        detail = {
            "url": key,
            "parent": self.parents[key],
            "records": [item.record for item in reading.items] if reading else [],
            "links": list(map(scrub_url, reading.links)) if reading else [],
        }
        site, run = self._run.site, self._run.run
        return Event(
            kind="paging_probed", reason=outcome, detail=detail, site=site, family=family, run=run
        )
