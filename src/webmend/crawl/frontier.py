"""The frontier decides which request a crawl makes next, and makes none twice."""

from collections import deque
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from webmend.crawl.loops import PaginationLoopDetector, SessionIdDetector, Step
from webmend.crawl.posts import KnownPosts
from webmend.page import PageRequest
from webmend.page.request import digest, is_posted
from webmend.project.site import Site
from webmend.secrets import scrub_url

MAX_URL = 4000


class Frontier:
    """Pages are visited in the order found, so a site's crawls all take much the same path."""

    def __init__(
        self, site: Site, loops: PaginationLoopDetector, must_wait: Callable[[PageRequest], bool]
    ) -> None:
        """A request that `must_wait` is put off until there is no other."""
        self.site, self.loops, self.session_ids = site, loops, SessionIdDetector()
        self._must_wait = must_wait
        self._put_off: dict[str, tuple[PageRequest, Step | None]] = {}
        self._overdue: set[str] = set()
        self.dead_ends: list[tuple[PageRequest, Step]] = []
        self.under_other_ids = 0
        self._waiting: deque[tuple[PageRequest, Step | None]] = deque()
        self._parents: dict[str, Step] = {}  # of the requests that are under way
        self._seen: set[str] = set()
        self._read: set[str] = set()
        self._again: set[str] = set()  # read before the resume, but needed for their links

    def __len__(self) -> int:
        return len(self._waiting) + len(self._put_off)

    def pop(self) -> PageRequest | None:
        while self._waiting:
            request, parent = self._waiting.popleft()
            if (key := digest(request.key)) in self._read and key not in self._again:
                continue
            if key not in self._overdue and self._must_wait(request):
                self._put_off[key] = request, parent
            elif parent and self.loops.is_a_dead_end(parent):
                self.dead_ends.append((request, parent))
            elif parent and not request.is_post and self.session_ids.is_known(request.url):
                self.under_other_ids += 1
            else:
                self._parents |= {request.key: parent} if parent else {}
                return request
        return None

    def reconsider(self, *, overdue: bool) -> None:
        """Take up what need no longer wait. With `overdue`, take the rest if there is none."""
        set_aside, self.dead_ends = self.dead_ends, []
        for one in set_aside:
            (self.dead_ends if self.loops.is_a_dead_end(one[1]) else self._waiting).append(one)
        ready = [key for key, (request, _) in self._put_off.items() if not self._must_wait(request)]
        if overdue and not (ready or self._waiting):
            self._overdue.update(ready := list(self._put_off))
        self._waiting += map(self._put_off.pop, ready)

    def notes(self, *, is_over: bool) -> list[str]:
        """Say which links were left, and why."""
        notes = []
        if self.dead_ends:
            last = self.dead_ends[0][1].url
            notes.append(
                f"Links left, as a chain of pages gave no new record: {len(self.dead_ends)}, "
                f"such as those on {last}"
            )
        if self.under_other_ids:
            names = ", ".join(sorted(self.session_ids.ignored))
            notes.append(
                f"Links left, as they differ from known pages only in {names:.100}: "
                f"{self.under_other_ids}"
            )
        if self._put_off and is_over:
            notes.append(f"Pages passed over, as no known row leads to them: {len(self._put_off)}")
        return notes

    def is_read(self, request: PageRequest) -> bool:
        return digest(request.key) in self._read

    def parent_of(self, request: PageRequest) -> Step | None:
        """Return the page that led to a request which has been answered, and forget it."""
        return self._parents.pop(request.key, None)

    def start_at(self, requests: Iterable[PageRequest]) -> None:
        for request in requests:
            self._push(request, None)

    def follow(
        self, links: Iterable[str], posts: Mapping[str, PageRequest], parent: Step | None = None
    ) -> dict[str, Any]:
        """Queue the links that are new and belong to a family. Return what a resume needs."""
        found: dict[str, str] = {}
        posted: dict[str, Any] = {}
        for link in links:
            post = posts.get(link)  # No address on a page can pass for a POST.
            key = digest(name := link if post else link.partition("#")[0])
            if key not in self._seen and self._belongs(name):
                self._push(post or PageRequest(name), parent)
                found[key] = scrub_url(name)
                posted |= {key: post.stored()} if post else {}
        return {"found": found} | ({"posts": posted} if posted else {})

    def claim(self, requested: str, final: str) -> list[str] | None:
        """Mark both keys of a page as read. Return their digests, or None if it was read."""
        keys = {digest(requested), digest(final)}
        is_new = not keys & self._read
        self._read |= keys
        self._again -= keys
        return sorted(keys) if is_new else None

    def restore(self, steps: list[dict[str, Any]], posts: KnownPosts) -> None:
        """Rebuild the frontier from the run's visits. Pages that failed get another try."""
        self._read = {key for step in steps for key in step["done"]}
        requests = [
            posts.sendable(PageRequest(**step["posts"][key]))
            if is_posted(url)
            else PageRequest(url)
            for step in steps
            for key, url in step["found"].items()
            if key not in self._read
        ]
        whole = [request for request in requests if request and not request.is_masked]
        self.start_at(whole)
        if len(whole) < len(requests):  # Only their parents can make the others again.
            self._again = {key for step in steps if step["found"] for key in step["done"]}

    def _belongs(self, url: str) -> bool:
        return len(url) <= MAX_URL and self.site.covers(url) and bool(self.site.family_of(url))

    def _push(self, request: PageRequest, parent: Step | None) -> None:
        if (key := digest(request.key)) not in self._seen:
            self._seen.add(key)
            self._waiting.append((request, parent))
