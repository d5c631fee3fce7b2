"""Name the sites and the dataset, and recognise a site that the project has already."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from webmend.errors import UsageError
from webmend.history.cases import SKILLS, Cases
from webmend.page.words import fold
from webmend.project import Family, Project, yamlfile
from webmend.project.base import NAME
from webmend.project.datasets import dataset_paths
from webmend.project.schema import Schema
from webmend.project.site import Site
from webmend.review.drafts import CaseFiles

LONGEST = 40


@dataclass(frozen=True)
class KnownSite:
    """The project has this site, or a change in review adds it."""

    name: str
    site: Site
    schemas: dict[str, Schema]  # by family

    def source_for(self, schema: Schema) -> str | None:
        """Return the family that has this schema's key and fields, as SITE/FAMILY."""
        fitting = (name for name, own in self.schemas.items() if _shape(own) == _shape(schema))
        return next((f"{self.name}/{name}" for name in fitting), None)


def _shape(schema: Schema) -> object:
    return schema.key, {name: (one.type, one.many) for name, one in schema.fields.items()}


def known_sites(project: Project) -> Iterator[KnownSite]:
    for name in project.site_names():
        with suppress(UsageError):  # One broken file must not hide the other sites.
            schemas = {family.name: family.schema() for family in project.families(name)}
            yield KnownSite(name, project.site(name), schemas)
    for case in Cases(project.state).live():
        draft = CaseFiles(project, case.id).draft() if case.state == "in_review" else None
        paths = project.site_path(case.site), Family(project, case.site, case.family).schema_path
        site, schema = (draft and draft.files.get(project.relative(path)) for path in paths)
        if isinstance(site, bytes) and isinstance(schema, bytes):
            schemas = {case.family: yamlfile.parse(schema, Schema, Path())}
            yield KnownSite(case.site, yamlfile.parse(site, Site, Path()), schemas)


def site_names(project: Project) -> set[str]:
    """Return every name that a site has, also one with no site file or one that is in review."""
    # A scout that gave no change leaves its name free, so that another try takes up its case.
    cases = (case for case in Cases(project.state).all() if case.label != "new site" or case.branch)
    families = project.versioned_families()
    return {SKILLS, *project.site_names(), *(f.site for f in families), *(c.site for c in cases)}


def free_name(host: str, taken: set[str]) -> str:
    """Name a site after its host. Case is ignored, as some file systems ignore it."""
    stem, taken = _slug(host), {name.lower() for name in taken}
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if name not in taken)


def dataset_name(project: Project, given: str | None, query: str) -> str:
    name = given or _slug(query)
    if not NAME.fullmatch(name) or ".." in name:
        raise UsageError(f"'{name}' cannot be a name", "use letters, digits, '_' and '-'")
    if name.lower() in map(str.lower, [*site_names(project), *dataset_paths(project)]):
        problem = f"a site or a dataset is called '{name}' already"
        raise UsageError(problem, "name the new dataset with --dataset NAME")
    return name


def _slug(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", fold(text))[:LONGEST].strip("-") or "found"
