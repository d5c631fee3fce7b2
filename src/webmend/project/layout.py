"""This module knows where a project keeps its files, and loads each one as its model."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar

from webmend.errors import UsageError
from webmend.plugins import search_in
from webmend.project import yamlfile
from webmend.project.base import NAME, suggest
from webmend.project.checks import ProjectCheck, RecordCheck, load_check
from webmend.project.fixtures import RETIRED, VALUES, Fixture
from webmend.project.policy import Policy
from webmend.project.rollout import Rollout
from webmend.project.schema import Field, Schema
from webmend.project.selectors import Selectors
from webmend.project.site import Schedule, Site, line_with
from webmend.project.strategy import Strategy

VERSION_FILE = re.compile(r"v([1-9]\d*)\.yaml")
Version = TypeVar("Version", Selectors, Strategy)


@dataclass(frozen=True)
class Project:
    """This is a project's folder. Only its checks are cached, so each call sees current files."""

    root: Path
    scratch: bool = False  # a trial copy, which never shares its state

    def __post_init__(self) -> None:
        if not self.scratch:
            search_in(self.root)

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """Return the project that contains `start`, which by default is the current folder."""
        start = (start or Path.cwd()).resolve()
        if not start.is_dir():
            raise UsageError(f"there is no folder {start}", "check --project")
        for folder in (start, *start.parents):
            marks = (folder / name for name in ("scrapy.cfg", ".webmend", "selectors"))
            if any(mark.exists() for mark in marks) or any(folder.glob("spiders/*.yaml")):
                return cls(folder)
        fix = "run this in a project, pass --project DIR, or make one with `webmend init DIR`"
        raise UsageError(f"{start} is not a webmend project", fix)

    @property
    def state(self) -> Path:
        """Return the folder of the ledger, pages and cases. WEBMEND_STATE can share it."""
        shared = os.environ.get("WEBMEND_STATE")
        return Path(shared).resolve() if shared and not self.scratch else self.root / ".webmend"

    def relative(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()

    def site_path(self, name: str) -> Path:
        return self.root / "spiders" / f"{name}.yaml"

    def site_names(self) -> list[str]:
        files = self.root.glob("spiders/*.yaml")
        return sorted(path.stem for path in files if NAME.fullmatch(path.stem))

    def readable_sites(self) -> dict[str, Site]:
        """Leave out the sites whose files are broken, so that they do not hide the others."""
        sites = {}
        for name in self.site_names():
            with suppress(UsageError):
                sites[name] = self.site(name)
        return sites

    def site(self, name: str) -> Site:
        if not (NAME.fullmatch(name) and self.site_path(name).exists()):
            known = self.site_names()
            fix = (
                suggest(name, known) if known else "create that file, with start_urls and families"
            )
            raise UsageError(f"there is no site '{name}'", fix, self.site_path(name))
        return yamlfile.load(self.site_path(name), Site)

    def schedule(self, name: str) -> Schedule | None:
        """Return a site's schedule. A Python spider has no site file, so the policy has its own."""
        if self.site_path(name).exists():
            return self.site(name).schedule
        return self.policy().schedules.get(name)

    def families(self, site: str | None = None) -> list["Family"]:
        """Return the families that have selectors, of one site or of all."""
        folders = sorted(path for path in self.root.glob("selectors/*/*") if path.is_dir())
        found = [Family(self, folder.parent.name, folder.name) for folder in folders]
        if site and site not in (known := {*self.site_names(), *(f.site for f in found)}):
            raise UsageError(f"there is no site '{site}'", suggest(site, known))
        return [family for family in found if site in (None, family.site)]

    def versioned_families(self) -> list["Family"]:
        """Return the families that have selectors or strategies."""
        folders = (p for top in ("selectors", "spiders") for p in self.root.glob(f"{top}/*/*/"))
        return [
            Family(self, *names) for names in sorted({(p.parent.name, p.name) for p in folders})
        ]

    def family(self, reference: str) -> "Family":
        """Return the family that a user names as SITE/FAMILY."""
        known = {str(family): family for family in self.versioned_families()}
        if reference not in known:
            raise UsageError(f"there is no family '{reference}'", suggest(reference, known))
        return known[reference]

    @property
    def policy_path(self) -> Path:
        return self.root / "repair" / "policy.yaml"

    def policy(self) -> Policy:
        path = self.policy_path
        return yamlfile.load(path, Policy) if path.exists() else Policy()

    @cached_property
    def check(self) -> ProjectCheck | None:
        return load_check(self.root / "repair" / "checks.py")


@dataclass(frozen=True)
class Track(Generic[Version]):
    """A track holds a family's immutable selector or strategy versions, and their rollout."""

    kind: Literal["selectors", "strategy"]
    folder: Path
    model: type[Version]

    @property
    def rollout_path(self) -> Path:
        return self.folder / "rollout.yaml"

    def path(self, version: int) -> Path:
        return self.folder / f"v{version}.yaml"

    def versions(self) -> list[int]:
        names = (VERSION_FILE.fullmatch(path.name) for path in self.folder.glob("v*.yaml"))
        return sorted(int(name[1]) for name in names if name)

    def load(self, version: int, **context: Any) -> Version:
        return yamlfile.load(self.path(version), self.model, context)

    def rollout(self) -> Rollout:
        versions = self.versions()
        rollout = Rollout(stable=max(versions, default=0))
        if self.rollout_path.exists():
            rollout = yamlfile.load(self.rollout_path, Rollout, {"versions": versions})
        # Where no history is written down, the lower versions are the history.
        earlier = [v for v in versions if v < rollout.stable and v not in rollout.rolled_back]
        return rollout if rollout.previous else rollout.model_copy(update={"previous": earlier})

    def live_versions(self) -> list[int]:
        """Return the stable version, the canary, and any later one yet to be rolled out."""
        rollout = self.rollout()
        return [v for v in self.versions() if v >= rollout.stable and v not in rollout.rolled_back]


@dataclass(frozen=True)
class Family:
    """A family is one kind of page on one site. Its files need not exist yet."""

    project: Project
    site: str
    name: str

    def __str__(self) -> str:
        return f"{self.site}/{self.name}"

    def _folder(self, top: str) -> Path:
        return self.project.root / top / self.site / self.name

    @property
    def selectors(self) -> Track[Selectors]:
        return Track("selectors", self._folder("selectors"), Selectors)

    @property
    def strategies(self) -> Track[Strategy]:
        return Track("strategy", self._folder("spiders"), Strategy)

    @property
    def schema_path(self) -> Path:
        return self.selectors.folder / "schema.yaml"

    @property
    def fixture_folder(self) -> Path:
        return self._folder("fixtures")

    @property
    def is_watched(self) -> bool:
        """Tell whether this is a Python spider's callback, with no site file or selectors."""
        return not self.project.site_path(self.site).exists() and not self.selectors.versions()

    def track(self, kind: str) -> Track[Selectors] | Track[Strategy]:
        return self.strategies if kind == "strategy" else self.selectors

    def schema(self) -> Schema:
        """Return the schema, which is empty for a family that only yields links."""
        return yamlfile.load(self.schema_path, Schema) if self.schema_path.exists() else Schema()

    def strategy(self) -> Strategy:
        """Return the stable strategy, which is empty where the site's engines do as they are."""
        version = self.strategies.rollout().stable
        return self.strategies.load(version) if version else Strategy()

    def record_fields(self, _within: tuple[str, ...] = ()) -> dict[str, Field]:
        """Return the fields of the family's records: its own, and then those that it carries."""
        schema = self.schema()
        if not (carry := schema.carry):
            return schema.fields
        path, source = self.schema_path, Family(self.project, self.site, carry.source)
        line = line_with("carry", path)
        if source.name in (*_within, self.name):
            fix = "carry from the family whose rows link to this one's pages"
            raise UsageError(f"{self} would carry values from itself", fix, path, line)
        if not (offered := source.record_fields((*_within, self.name))):
            others = [f.name for f in self.project.families(self.site) if f.schema_path.exists()]
            fix = suggest(source.name, set(others) - {self.name})
            raise UsageError(
                f"carry: there is no family '{source.name}' with fields", fix, path, line
            )
        for name in (name for name in carry.fields if name not in offered):
            problem = f"carry: {source} has no field '{name}'"
            raise UsageError(problem, suggest(name, offered), path, line)
        return schema.fields | {name: offered[name] for name in carry.fields}

    def require_selectors(self) -> None:
        if self.schema().fields and not self.selectors.versions():
            fix = "write this file, or have `webmend scout` find the selectors"
            raise UsageError(f"{self} has no selectors", fix, self.selectors.path(1))

    def locale(self) -> str | None:
        """Return the site's locale, or None for a Python spider, which has no site file."""
        has_file = self.project.site_path(self.site).exists()
        return self.project.site(self.site).locale if has_file else None

    def check(self) -> RecordCheck | None:
        check = self.project.check
        return partial(check, self.site, self.name) if check else None

    def fixtures(self) -> list[Fixture]:
        """Return the fixtures that are not retired."""
        folders = sorted(path.parent for path in self.fixture_folder.glob(f"*/{VALUES}"))
        return [Fixture.read(folder) for folder in folders if not (folder / RETIRED).exists()]

    def fixture_files(self, fixture: Fixture) -> dict[str, bytes]:
        """Return a fixture's files by their paths in the project."""
        folder = self.project.relative(self.fixture_folder)
        return {f"{folder}/{name}": content for name, content in fixture.files().items()}
