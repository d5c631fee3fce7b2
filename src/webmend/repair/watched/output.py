"""This module reads what a callback yielded in one run, under a healthy run's schema."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from webmend.fieldtypes import Context, FieldType, NoValue, built_in_types, field_type
from webmend.fieldtypes.values import plain
from webmend.history.ledger import Ledger
from webmend.history.tables import Run
from webmend.learn.tasks import Example
from webmend.page import Page
from webmend.page.words import spaced
from webmend.project import Family, Project
from webmend.project.schema import Field, Schema, Unless, unless_excused
from webmend.repair.run_data import FamilyRunData

SAMPLE = 100  # This many of a field's values decide its type.
Values = dict[str, list[Any]]  # one item's values, by field


def type_of(name: str, values: Sequence[Any]) -> str:
    """Name the built-in type that fits a field's name and values best."""
    types = built_in_types()
    return max(types, key=lambda one: types[one].fit(name, values[:SAMPLE]))


def typed(name: str, value: Any, kind: FieldType, page: Page) -> Any:
    """Return the value as a crawl would store it, or None if it is not of this type."""
    try:
        return plain(kind.read_item(value, Context(page, meaning=spaced(name))))
    except NoValue:
        return None


def flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, list[Any]]]:
    """Yield each field's values that are not blank, with nested fields under dotted names."""
    for name, value in record.items():
        values = _listed(value)
        if values and all(isinstance(one, dict) for one in values):
            names = dict.fromkeys(key for one in values for key in one)
            merged = {key: [v for one in values for v in _listed(one.get(key))] for key in names}
            yield from flattened(merged, f"{prefix}{name}.")
        else:
            tidied = (" ".join(v.split()) if isinstance(v, str) else v for v in values)
            yield prefix + name, [one for one in tidied if one not in (None, "", [], {})]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


@dataclass(frozen=True)
class CallbackOutput(FamilyRunData):
    baseline: "CallbackOutput | None" = None  # gives the schema; otherwise this run does

    @cached_property
    def yielded(self) -> dict[str, list[Values]]:
        """Return the items by URL, as the callback yielded them."""
        found = defaultdict(list)
        for item in FamilyRunData(self.family, self.run).items:
            found[item["url"]].append(dict(flattened(item["record"])))
        return dict(found)

    @property
    def all_yielded(self) -> list[Values]:
        return [values for items in self.yielded.values() for values in items]

    @cached_property
    def schema(self) -> Schema:
        return self.baseline.schema if self.baseline else infer_schema(self.all_yielded)

    @cached_property
    def items(self) -> list[dict[str, Any]]:
        return [
            {"url": url, "position": position, "record": record}
            for url, records in self.records.items()
            for position, record in enumerate(records)
        ]

    @cached_property
    def records(self) -> dict[str, list[dict[str, Any]]]:
        """Return the typed records by URL. A value that is not of its field's type becomes None."""
        return {url: self._typed(Page(url, b"<p>")) for url in self.yielded}

    @cached_property
    def managed(self) -> set[str]:
        """Return the fields that the callback now takes from managed selectors."""
        return {name for visit in self.visits.values() for name in visit.managed or ()}

    @cached_property
    def facts(self) -> Run:
        [run] = Ledger(self.family.project.state).rows(Run, "run = ?", self.run)
        return run

    def examples(self) -> list[Example]:
        """Return the kept pages, each with the records and links that the callback yielded."""
        return [
            Example(page, self._typed(page), visit.followed or {})
            for visit in self.kept
            if not visit.problems and (page := self.page(visit))
        ]

    def _typed(self, page: Page) -> list[dict[str, Any]]:
        def value(name: str, field: Field, given: list[Any]) -> Any:
            read = (typed(name, one, field.kind, page) for one in given)
            found = [one for one in read if one is not None]
            return (found if field.many else found[0]) if found else None

        fields = self.schema.fields.items()
        return [
            {name: value(name, field, values.get(name, [])) for name, field in fields}
            for values in self.yielded.get(page.url, [])
        ]


def watched_spiders(project: Project) -> set[str]:
    """Return the names of the Python spiders that the add-on has seen crawl."""
    if not (ledger := Ledger(project.state)).folder.exists():
        return set()
    rows = ledger.query("SELECT DISTINCT site FROM runs WHERE scraped IS NOT NULL")
    return {row["site"] for row in rows} - set(project.site_names())


def families_of(project: Project, site: str) -> list[Family]:
    """Return a site's families that have selectors. A Python spider need not have any."""
    if site in watched_spiders(project):
        return [family for family in project.families() if family.site == site]
    return project.families(site)


def callbacks_of(project: Project, site: str) -> list[Family]:
    """Return every callback of a Python spider that the add-on has seen."""
    return _callbacks(project, site, "site", site) if site in watched_spiders(project) else []


def watched_families(project: Project, run: Run) -> list[Family]:
    return _callbacks(project, run.site, "run", run.run)


def _callbacks(project: Project, site: str, column: str, value: str) -> list[Family]:
    sql = f"SELECT DISTINCT family FROM visits WHERE {column} = ? AND version = 0 ORDER BY family"
    rows = Ledger(project.state).query(sql, value)
    return [f for row in rows if (f := Family(project, site, row["family"])).is_watched]


def infer_schema(items: list[Values], known_types: Mapping[str, str] | None = None) -> Schema:
    """Infer a schema. Item loaders wrap values in lists, so a list of one counts as one value."""
    seen = dict.fromkeys(name for item in items for name in item if name != "_meta")
    names = [name for name in seen if any(item.get(name) for item in items)]
    types = {
        name: (known_types or {}).get(name)
        or type_of(name, [value for item in items for value in item.get(name, [])])
        for name in names
    }
    unless, blank = unless_excused(types), Page("http://localhost/", b"<p>")

    def is_excused(item: Values) -> bool:
        return any(
            typed(name, one, field_type(types[name]), blank) in excuses
            for name, excuses in (unless.unless.items() if unless else ())
            for one in item.get(name, [])
        )

    def required(name: str) -> bool | Unless:
        lacking = [item for item in items if not item.get(name)]
        may_lack = lacking or field_type(types[name]).is_excusable
        return unless if unless and may_lack and all(map(is_excused, lacking)) else not lacking

    def is_many(name: str) -> bool:
        return any(len(item.get(name, [])) > 1 for item in items)

    return Schema(
        fields={
            name: Field(type=types[name], many=is_many(name), required=required(name))
            for name in names
        }
    )
