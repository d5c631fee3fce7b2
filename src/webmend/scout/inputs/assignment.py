"""An assignment holds all the inputs of one investigation."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import zip_longest
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from webmend.crawl.guard import Guard, is_loopback
from webmend.errors import UsageError
from webmend.history.cases import Case, Cases
from webmend.project import Family, Project
from webmend.project.base import NAME
from webmend.project.schema import Schema
from webmend.project.site import FamilyRule, Politeness, Site, host_of, is_locale
from webmend.repair.evidence import baseline_of
from webmend.repair.known_good import known_good
from webmend.scout.inputs.examples import KnownRecord, read_examples
from webmend.scout.inputs.schemas import read_schema
from webmend.secrets import scrub_url

MAX_HOPS = 5
ON_THIS_MACHINE = Politeness(delay=0, concurrency=4)
EXAMPLES = 4
PAGES = 300


class RecordKind(NamedTuple):
    family: str
    schema: Schema
    examples: list[KnownRecord]


@dataclass(frozen=True)
class Assignment:
    site: str
    url: str
    schema: Schema | None = None  # If this is None, a model drafts one from the description.
    examples: list[KnownRecord] = field(default_factory=list)
    description: str = ""
    inputs: dict[str, str] = field(default_factory=dict)  # login input -> environment variable
    hops: int = MAX_HOPS
    max_pages: int | None = None  # By default there are PAGES for each kind of record.
    max_seconds: float = 300
    delay: float | None = None
    handed_over: Case | None = None
    family_name: str | None = None  # This is set if the site has a family of records already.
    guard: Guard | None = None  # It sees every request, where the start URL is not the user's own.

    locale: str | None = None
    more: tuple["RecordKind", ...] = ()  # further kinds of record on the same site

    def __post_init__(self) -> None:
        if not NAME.fullmatch(self.site) or ".." in self.site:
            raise UsageError(f"'{self.site}' cannot be a name", "use letters, digits, '_' and '-'")
        if not host_of(self.url):
            fix = "write it as https://HOST/PATH"
            raise UsageError(f"'{scrub_url(self.url)}' is not a web address", fix)
        if self.locale and not is_locale(self.locale):
            raise UsageError(f"unknown locale '{self.locale}'", "write one such as en-GB or de-DE")
        if scrub_url(self.url) != self.url:
            fix = "leave it out; a login's inputs come from the environment, with --input"
            raise UsageError("the URL holds a secret, which would be written to a file", fix)

    @property
    def family(self) -> str:
        fields = self.schema.fields.values() if self.schema else ()
        usual = next(filter(None, (field.kind.family_name for field in fields)), "record")
        return self.family_name or (usual if self.schema else "product")

    @property
    def families(self) -> dict[str, "Assignment"]:
        """Return the assignment for each kind of record, by its family's name."""
        more = {
            kind.family: replace(
                self, schema=kind.schema, examples=kind.examples, family_name=kind.family
            )
            for kind in self.more
        }
        return {self.family: self} | more

    @property
    def page_budget(self) -> int:
        return self.max_pages or PAGES * len(self.families)

    @property
    def title(self) -> str:
        return f"{'Rebuild' if self.handed_over else 'Add'} the site {self.site}"

    def first_draft(self, project: Project) -> Site:
        """Return a site with one family, keeping an existing file's login, engines and pace."""
        found = {
            "start_urls": [self.url],
            "start_requests": [],  # They would not fit the families that the scout finds.
            "args": {},
            "sitemaps": [],
            "families": {"page": FamilyRule(match="^/")},
        }
        if project.site_path(self.site).exists():
            given = dict(project.site(self.site))
        else:
            is_local = is_loopback(urlsplit(self.url).hostname or "")
            given = {"politeness": ON_THIS_MACHINE if is_local else Politeness()}
        if self.delay is not None:
            given["politeness"] = given["politeness"].model_copy(update={"delay": self.delay})
        site = Site.model_validate(given | found | ({"locale": self.locale} if self.locale else {}))
        for example in (one for kind in self.families.values() for one in kind.examples):
            if not site.covers(example.url):
                problem = f"the example {scrub_url(example.url)} is on another host than {self.url}"
                raise UsageError(problem, "give examples from the site itself")
        return site


def read_inputs(pairs: list[str]) -> dict[str, str]:
    """Parse NAME=VARIABLE pairs. The error never quotes a pair, which may hold the secret."""
    inputs = {name: variable for pair in pairs for name, _, variable in [pair.partition("=")]}
    if not all(name and os.environ.get(variable) for name, variable in inputs.items()):
        fix = "export the value as a variable, and write --input password=SHOP_PASSWORD"
        raise UsageError("an --input names no variable that is set", fix)
    return inputs


def with_files(given: Assignment, schemas: Sequence[Path], examples: Sequence[Path]) -> Assignment:
    """Read the schemas and their examples. Of several kinds, each is named after its file."""
    if len(examples) > max(len(schemas), 1) or 0 < len(examples) < len(schemas):
        fix = "give one --examples for each --schema, in the same order"
        raise UsageError(
            f"there are {len(schemas)} schemas and {len(examples)} files of examples", fix
        )
    if not schemas[1:]:
        schema = read_schema(schemas[0]) if schemas else given.schema
        known = read_examples(examples[0], given.url, schema) if examples else given.examples
        return replace(given, schema=schema, examples=known)
    names = [path.name.partition(".")[0] for path in schemas]
    if len(set(names)) < len(names) or not all(map(NAME.fullmatch, names)):
        fix = "name each file after its kind of record, such as post.yaml and author.yaml"
        raise UsageError("the schemas' files do not give each family a name of its own", fix)
    first, *more = (
        RecordKind(name, schema, read_examples(path, given.url, schema) if path else [])
        for name, schema, path in zip_longest(names, map(read_schema, schemas), examples)
    )
    return replace(
        given,
        schema=first.schema,
        examples=first.examples,
        family_name=first.family,
        more=tuple(more),
    )


def hand_over(project: Project, site: str, case_id: str, url: str | None) -> Assignment:
    case = Cases(project.state).get(case_id)
    if case.site != site or case.state in ("approved", "resolved"):
        raise UsageError(f"{case.id} is not an open case of {site}", "see `webmend review list`")
    families = [f for f in project.families(site) if f.schema().fields and f.schema().deliver]
    if len(families) != 1:
        problem = f"{site} has {len(families)} families with records, and the scout builds one"
        raise UsageError(problem, "scout it under a new name, with --schema")
    [family] = families
    if not (url := url or next(iter(project.site(site).start_urls), None)):
        problem = f"{site} has only start requests, and the scout starts from a page"
        raise UsageError(problem, f"give one: webmend scout {site} URL --case {case.id}")
    schema = family.schema().model_copy(update={"fields": family.record_fields(), "carry": None})
    examples = _examples(project, family, case)
    return Assignment(site, url, schema, examples, handed_over=case, family_name=family.name)


def _examples(project: Project, family: Family, case: Case) -> list[KnownRecord]:
    """Return the family's known-good records without URL fields, which a new platform changes."""
    fields = family.record_fields()
    examples = known_good(family, baseline_of(project, case, family.name) if case.runs else None)
    return [
        KnownRecord(
            example.page.url,
            {n: v for n, v in record.items() if n in fields and not fields[n].kind.is_address},
        )
        for example in examples[:EXAMPLES]
        for record in example.records[:2]
    ]
