"""Work out a crawl's arguments and its first requests, and refuse any mistake among them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from itertools import islice, product
from math import prod
from pathlib import Path
from zlib import crc32
from zoneinfo import ZoneInfo

from pydantic_core import PydanticCustomError

from webmend.crawl.retrieval.plan import start_variables
from webmend.errors import UsageError
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.page import PageRequest
from webmend.project import Project, yamlfile
from webmend.project.arguments import Value, as_options, resolve
from webmend.project.base import invalid
from webmend.project.csvfile import read_columns
from webmend.project.site import Site, host_of
from webmend.project.starts import (
    MAX_STARTS,
    NUMBER,
    TOO_MANY,
    CsvColumn,
    Range,
    StartRequest,
    filled,
)
from webmend.project.templates import fill_text
from webmend.secrets import MASK, remember, scrub_data, scrub_url

Choices = list[dict[str, Value]]  # Each request takes one of them.
KNOWN_START = """
    SELECT url, url IN (SELECT url FROM attempts WHERE run = $2) AS is_missing
    FROM visits JOIN (SELECT run, started, records AS found FROM runs) USING (run)
    WHERE site = $1 AND request IS NULL AND found > 0
        AND run IN (SELECT run FROM health WHERE baseline)
    ORDER BY started DESC, time LIMIT 1
"""


@dataclass(frozen=True)
class Starts:
    project: Project
    name: str
    site: Site
    values: dict[str, Value]  # the arguments, and today

    @classmethod
    def of(
        cls, project: Project, name: str, site: Site, given: Mapping[str, str] | None = None
    ) -> "Starts":
        zone = ZoneInfo(site.schedule.timezone) if site.schedule else None
        today = datetime.now(zone).date()
        try:
            values = resolve(site.defaults, given or {}, today)
        except UsageError as error:
            path = project.site_path(name)
            line = yamlfile.line_of(path, "args")
            raise UsageError(error.problem, error.fix, path, line) from None
        return cls(project, name, site, values)

    @property
    def arguments(self) -> dict[str, str] | None:
        """Return the arguments as the ledger has them."""
        texts = {name: fill_text(f"{{{name}}}", self.values) for name in self.site.defaults}
        return {name: _stored(name, text) for name, text in texts.items()} or None

    def resuming(self, run: Run, given: Mapping[str, str]) -> "Starts":
        """Take the arguments of an unfinished run, since today may be another day by now."""
        stored, ours = run.arguments or {}, self.arguments or {}
        if any(stored.get(name) != ours[name] for name in given):
            problem = f"the unfinished run {run.run} has {as_options(stored) or 'no arguments'}"
            raise UsageError(problem, "finish it without -a, or start anew without --resume")
        if masked := [n for n in ours if MASK in stored.get(n, "") and n not in given]:
            fix = f"give it again, with -a {masked[0]}=..."
            raise UsageError(f"the ledger does not keep '{masked[0]}', as it may be a secret", fix)
        kept = {n: text for n, text in stored.items() if n in ours and MASK not in text}
        return self.of(self.project, self.name, self.site, {**given, **kept})

    def requests(self) -> list[PageRequest]:
        """Return the start URLs, and then each template with each of its values."""
        environment = start_variables(self.project, self.name, self.site)
        templates = list(enumerate(self.site.start_requests))
        choices = [self._choices(index, template) for index, template in templates]
        counts = [prod(map(len, one)) for one in choices]
        if sum(counts) > MAX_STARTS:
            with self._located(counts.index(max(counts)), "for_each"):
                problem = f"this makes {sum(counts):,} requests, and {TOO_MANY}"
                raise invalid(problem, "split it over several crawls, with an argument")
        requests = [PageRequest(fill_text(url, environment)) for url in self.site.start_urls]
        for index, template in templates:
            with self._located(index):
                for combination in product(*choices[index]):
                    values = {name: v for choice in combination for name, v in choice.items()}
                    request = template.fill({**environment, **self.values, **values})
                    requests.append(self._checked(request))
        return requests

    def _checked(self, request: PageRequest) -> PageRequest:
        if self.site.covers(request.url) and self.site.family_of(request.url):
            return request
        url = f"{scrub_url(request.url):.200}"
        if not host_of(request.url):
            raise invalid(f"'{url}' is not a web address", "write it as https://HOST/PATH", "url")
        if not self.site.covers(request.url):
            raise invalid(f"{url} is not on the site's hosts", "add its host to hosts:", "url")
        raise invalid(f"no family matches {url}", "add one whose match: finds its path", "url")

    def _choices(self, index: int, template: StartRequest) -> list[Choices]:
        choices: list[Choices] = []
        files: dict[Path, dict[str, CsvColumn]] = defaultdict(dict)
        for name, series in template.for_each.items():
            with self._located(index, "for_each", name):
                if isinstance(series, CsvColumn):
                    files[self._path_of(series)][name] = series
                elif isinstance(series, Range):
                    choices.append([{name: value} for value in series.values(self.values)])
                else:
                    choices.append([{name: filled(text, self.values)} for text in series])
        with self._located(index, "for_each"):
            return [self._rows(path, columns) for path, columns in files.items()] + choices

    def _path_of(self, series: CsvColumn) -> Path:
        root, written = self.project.root.resolve(), fill_text(series.csv, self.values)
        path = (root / written).resolve()
        if not (path.is_relative_to(root) and path.is_file()):
            fix = f"put it in {root}, and give its path from there"
            raise invalid(f"the project has no file {written}", fix, "csv")
        return path

    def _rows(self, path: Path, columns: dict[str, CsvColumn]) -> Choices:
        names = list(columns)
        heads = [fill_text(one.column or name, self.values) for name, one in columns.items()]
        try:
            lines = list(islice(read_columns(path, heads), MAX_STARTS + 1))
        except KeyError as error:
            head, fix = error.args
            problem = f"{path.name} has no column '{head}'"
            raise invalid(problem, fix, names[heads.index(head)]) from None
        if not lines:
            raise invalid(f"{path.name} has no rows", "add some under its header", names[0])
        if len(lines) > MAX_STARTS:
            raise invalid(f"{path.name} has too many rows: {TOO_MANY}", "split it", names[0])

        def typed(name: str, cell: str, line: int) -> Value:
            if columns[name].type == "number" and not NUMBER.fullmatch(cell):
                raise UsageError(f"{cell!r:.60} is not a number", "write it as -1234.5", path, line)
            return Decimal(cell) if columns[name].type == "number" else cell

        return [
            {name: typed(name, cell, line) for name, cell in zip(names, cells, strict=True)}
            for line, cells in lines
        ]

    @contextmanager
    def _located(self, *keys: str | int) -> Iterator[None]:
        """Give a mistake the line of the start request, or of the part of it, that it is in."""
        try:
            yield
        except ValueError as error:
            facts = error.context if isinstance(error, PydanticCustomError) else None
            facts = facts or {"fix": "change the value, or the placeholder's format", "at": ()}
            at, path = ("start_requests", *keys, *facts["at"]), self.project.site_path(self.name)
            problem = f"{'.'.join(map(str, at))}: {error}"
            raise UsageError(problem, facts["fix"], path, yamlfile.line_of(path, *at)) from None


def known_start(ledger: Ledger, run: Run) -> list[str]:
    """Return a page to ask for when all start requests were missing pages.

    If an earlier window's first page is still there, this one is empty. If not, the site has moved.
    """
    rows = ledger.query(KNOWN_START, run.site, run.run)
    return [row["url"] for row in rows if not (row["is_missing"] or MASK in row["url"])]


def _stored(name: str, text: str) -> str:
    """Mask what may be a secret, but so that two runs with different values still differ."""
    if (scrubbed := scrub_data(text, name)) == text:
        return text
    if scrubbed == MASK:
        remember(text)
    return f"{MASK}-{crc32(ascii(text).encode()):08x}"
