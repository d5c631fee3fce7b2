"""The ledger names a POST by its key. It is sent again only while a file still has its template."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from webmend.crawl.admission import admitted
from webmend.crawl.starts import Starts
from webmend.history.ledger import Ledger
from webmend.history.tables import Attempt, Visit
from webmend.page import PageRequest
from webmend.page.request import is_posted
from webmend.project import Family, Project
from webmend.project.site import Site

SENT = """SELECT url, arg_max(request, time) AS request FROM {}
    WHERE site = ? AND url IN ?::VARCHAR[] AND request IS NOT NULL GROUP BY url"""


@dataclass(frozen=True)
class KnownPosts:
    project: Project
    name: str
    site: Site

    def requests_for(self, keys: Iterable[str]) -> dict[str, PageRequest]:
        """Give each key's request. A POST that cannot be sent again is left out."""
        keys, ledger = list(keys), Ledger(self.project.state)
        sent: dict[str, PageRequest] = {}
        for table in (Visit, Attempt) if (posted := list(filter(is_posted, keys))) else ():
            rows = ledger.query(SENT.format(table.table), self.name, posted)
            sent |= {row["url"]: PageRequest(**row["request"]) for row in rows}
        found = {
            key: self.sendable(sent.get(key)) if is_posted(key) else PageRequest(key)
            for key in keys
        }
        return {key: request for key, request in found.items() if request}

    def sendable(self, stored: PageRequest | None) -> PageRequest | None:
        if not stored or stored.template not in self._templates:
            return None
        return self._starts.get(stored.fingerprint) if stored.is_masked else stored

    @cached_property
    def _templates(self) -> set[str]:
        families = (Family(self.project, self.name, family) for family in self.site.families)
        versions = (
            f.selectors.load(v) for f in families for v in admitted(f, "selectors").in_use()
        )
        following = (r for v in versions for layout in v.layouts for r in layout.requests.values())
        return {template.digest for template in (*self.site.start_requests, *following)}

    @cached_property
    def _starts(self) -> dict[str, PageRequest]:
        """The site file can make a start request again, with the secret that the ledger lacks."""
        requests = Starts.of(self.project, self.name, self.site).requests()
        return {request.scrubbed().fingerprint: request for request in requests if request.is_post}
