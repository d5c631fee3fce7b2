"""One URL, for the command: in a project if there is one, and as its site's if it has one."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from webmend.crawl.fetcher import Fetched, Fetcher, find_browser, site_of
from webmend.crawl.reader import Reading
from webmend.crawl.retrieval.engines import BROWSER_HINT
from webmend.errors import UsageError
from webmend.project import Project
from webmend.project.files import write_atomically


def fetch_once(
    folder: Path | None, url: str, *, engine: str | None, read: bool, save_to: Path | None
) -> tuple[Fetched, Reading | None]:
    with _project_or_scratch(folder) as project, Fetcher(project, site_of(project, url)) as fetcher:
        site, chosen = fetcher.plan.site, fetcher.plan.engines.get(engine or "")
        if chosen and chosen.kind == "browser" and not find_browser(chosen.executable):
            raise UsageError("no browser was found", BROWSER_HINT)
        if read and not (site and site.family_of(url)):
            raise UsageError("no site here has a family for this URL", "leave out --record")
        fetched = fetcher.fetch(url, engine=engine)
        reading = fetcher.read(fetched) if read else None
    if save_to and fetched.page and fetched.outcome == "valid":
        try:
            write_atomically(save_to, fetched.page.body)
        except OSError as error:
            raise UsageError(f"cannot be written: {error.strerror}", "check -o", save_to) from None
    return fetched, reading


@contextmanager
def _project_or_scratch(folder: Path | None) -> Iterator[Project]:
    with TemporaryDirectory() as scratch:
        try:
            project = Project.find(folder)
        except UsageError:
            if folder:
                raise
            project = Project(Path(scratch))
        yield project
