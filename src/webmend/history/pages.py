"""This module stores pages: samples and failures singly, and all the rest of a run in one file."""

import gzip
import hashlib
import os
import struct
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from webmend.history.spool import indexed, spooled
from webmend.history.tables import Visit
from webmend.page import Page, PageRequest
from webmend.project.files import replacing, write_atomically
from webmend.secrets import mask_known

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

HEADER = struct.Struct("<HHI")  # the lengths of a page's attempt id, content type and body


def _page(visit: Visit, body: bytes, content_type: str) -> Page:
    request = PageRequest.restored(visit.request)
    return Page(visit.url, body, content_type, visit.time, request, visit.next_url)


@dataclass(frozen=True)
class PageFile:
    """One file holds many compressed pages, each under the id of the attempt that fetched it."""

    path: Path

    @cached_property
    def index(self) -> Mapping[str, tuple[str, int, int]]:
        """Give each page's content type, offset and length, unless a kill cut it short."""
        return indexed(self._entries())

    def _entries(self) -> Iterator[tuple[str, tuple[str, int, int]]]:
        with suppress(OSError, struct.error, UnicodeError), self.path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            while True:
                id_length, type_length, length = HEADER.unpack(file.read(HEADER.size))
                attempt, content_type = (file.read(n).decode() for n in (id_length, type_length))
                if (end := file.seek(length, os.SEEK_CUR)) <= size:
                    yield attempt, (content_type, end - length, length)

    def page_of(self, visit: Visit) -> Page | None:
        with suppress(KeyError, OSError, zstd.ZstdError):
            content_type, offset, length = self.index[visit.attempt]
            with self.path.open("rb") as file:
                file.seek(offset)
                return _page(visit, zstd.decompress(file.read(length)), content_type)
        return None

    @staticmethod
    def write(file: BinaryIO, attempt: str, content_type: str, body: bytes) -> int:
        parts = (attempt.encode(), content_type[:200].encode(), zstd.compress(body, 1))
        return file.write(HEADER.pack(*map(len, parts)) + b"".join(parts))


class PendingPages:
    """A run's pages wait here for its verdict, so that a silent break loses no record.

    To scrub a page costs more than to crawl it. So only the project's own secrets are masked
    here, only the owner may read the file, and the verdict scrubs whatever it keeps.
    """

    def __init__(self, store: "PageStore", site: str, run: str, limit: int) -> None:
        path = store.pending(site, run).path
        path.parent.mkdir(parents=True, exist_ok=True)
        # Runs that nothing has judged yet share the site's limit, and the oldest give way.
        others = sorted(set(path.parent.glob("*.pages")) - {path})
        while sum(other.stat().st_size for other in others) > limit / 2:
            others.pop(0).unlink()
        ends = (offset + length for _, offset, length in PageFile(path).index.values())
        self._file = os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600), "ab")
        size = self._file.truncate(max(ends, default=0))
        self._room = limit - size - sum(other.stat().st_size for other in others)

    def add(self, attempt: str, page: Page) -> None:
        if self._room > 0:
            self._room -= PageFile.write(
                self._file, attempt, page.content_type, mask_known(page.body)
            )

    def flush(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())

    def close(self) -> None:
        with suppress(OSError):  # What is left to write has failed before, and been reported.
            self._file.close()


@dataclass(frozen=True)
class PageStore:
    state: Path
    _files: dict[Path, PageFile] = field(default_factory=dict, compare=False)

    def path(self, page_id: str) -> Path:
        return self.state / "pages" / page_id[:2] / f"{page_id}.gz"

    def keep(self, page: Page) -> str:
        """Store a page that is already scrubbed under a digest of its content, and return that."""
        page_id = hashlib.sha256(page.body).hexdigest()[:32]
        write_atomically(self.path(page_id), gzip.compress(page.body, 3))
        return page_id

    def pending(self, site: str, run: str) -> PageFile:
        return self._file(self.state / "pending" / site / f"{run}.pages")

    def archive(self, run: str) -> PageFile:
        return self._file(self.state / "pages" / "runs" / f"{run}.pages")

    def has(self, visit: Visit) -> bool:
        files = (self.archive(visit.run), self.pending(visit.site, visit.run))
        return bool(visit.page) or any(visit.attempt in file.index for file in files)

    def page_of(self, visit: Visit) -> Page | None:
        """Return a visit's scrubbed page, if it is stored anywhere and is still whole."""
        if not visit.page:
            page = self.pending(visit.site, visit.run).page_of(visit)
            return page.scrubbed() if page else self.archive(visit.run).page_of(visit)
        with suppress(OSError, EOFError, zlib.error):
            body = gzip.decompress(self.path(visit.page).read_bytes())
            return _page(visit, body, visit.content_type)
        return None

    def settle(self, site: str, run: str, needed: Iterable[Visit], *, is_over: bool) -> None:
        """Move the pages that a repair will need to the run's archive, and drop the others.

        A run that is not over may be resumed and judged again, so its pages go on waiting.
        """
        if visits := spooled(visit for visit in needed if not visit.page and self.has(visit)):
            with replacing(self.archive(run).path) as scratch, scratch.open("wb") as file:
                for visit in visits:
                    if page := self.page_of(visit):
                        PageFile.write(file, visit.attempt, page.content_type, page.body)
        if is_over:
            self.pending(site, run).path.unlink(missing_ok=True)
        self._files.clear()

    def spare(self, pages: Collection[str], runs: Collection[str]) -> Iterator[Path]:
        """Yield the files that hold none of these pages, and belong to none of these runs."""
        yield from (path for path in self.state.glob("pages/*/*.gz") if path.stem not in pages)
        yield from (path for path in self.state.glob("pages/runs/*.pages") if path.stem not in runs)
        yield from self.state.glob("pending/*/*.pages")

    def _file(self, path: Path) -> PageFile:
        return self._files.setdefault(path, PageFile(path))
