"""Check that a project's files load and can work, each separately so no fault hides another."""

import os
import re
from contextlib import suppress
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import regex

from webmend.crawl.configure import project_settings
from webmend.crawl.retrieval.plan import VARIABLE, RetrievalPlan
from webmend.crawl.starts import Starts
from webmend.errors import UsageError
from webmend.operate.doctor.diagnoses import Diagnoses
from webmend.project import Family, Project
from webmend.project.base import NAME, suggest
from webmend.project.datasets import dataset_paths, load_dataset
from webmend.project.fixtures import RETIRED, Fixture
from webmend.project.layout import Track
from webmend.project.site import Site, line_with
from webmend.repair.gate.verdict import project_checks
from webmend.repair.proposers.registry import build_proposers
from webmend.repair.watched.output import watched_spiders
from webmend.skills.library import Library
from webmend.skills.skill import Skill

VERSION = r"[^/]+/[^/]+/(v[1-9]\d*|rollout)\.yaml"
# Each folder has a pattern for the YAML files that are read there, and a description for users.
EXPECTED = {
    "spiders": (
        rf"{NAME.pattern}\.yaml|{VERSION}",
        "<site>.yaml, or <site>/<family>/ and v<N>.yaml or rollout.yaml",
    ),
    "selectors": (
        rf"[^/]+/[^/]+/schema\.yaml|{VERSION}",
        "<site>/<family>/ and schema.yaml, v<N>.yaml or rollout.yaml",
    ),
    "datasets": (rf"{NAME.pattern}\.yaml", "<name>.yaml"),
    "repair": (r"policy\.yaml|.+/.+", "policy.yaml"),
    "skills": (r"[^/]+/(?:playbook\.yaml|(?!playbook\b).+)", "<name>/playbook.yaml"),
}
LOOKS_LIKE_YAML = re.compile(r"[^.].*\.ya?ml(\.txt)?", re.I)
# This captures an anchored pattern's literal prefix, less a character that a quantifier follows.
FIXED_START = re.compile(r"\^((?:[\w/=-](?![?*{]))*)[^|]*")
LOOKS_AHEAD = re.compile(r"\$|\\[bBZz]|\(\?[=!]")


def contents(project: Project, diagnoses: Diagnoses) -> None:
    sites = {name: diagnoses.attempt(project.site, name) for name in project.site_names()}
    if not (sites or project.families() or python_spiders(project)):
        fix = "write spiders/<site>.yaml, or run `webmend scout`"
        diagnoses.add("note", "there is no site yet", fix)
    for family in project.versioned_families():
        _selectors(family, diagnoses)
        _strategies(family, sites.get(family.site), diagnoses)
        for track in (family.selectors, family.strategies):
            diagnoses.attempt(_can_roll_back, track)
    for folder in sorted(project.root.glob("fixtures/*/*/*/")):
        if not (folder / RETIRED).exists():
            diagnoses.attempt(Fixture.read, folder)
    if policy := diagnoses.attempt(project.policy):
        diagnoses.attempt(build_proposers, [name for name in policy.proposers if "." in name])
        diagnoses.attempt(project_checks, project)
    diagnoses.attempt(lambda: project.check)
    if sites:
        diagnoses.attempt(project_settings, project)
    for name in dataset_paths(project):
        diagnoses.attempt(load_dataset, project, name)
    for folder in Library(project).folders():
        diagnoses.attempt(Skill.read, folder)


def _selectors(family: Family, diagnoses: Diagnoses) -> None:
    track, schema = family.selectors, diagnoses.attempt(family.schema)
    live = diagnoses.attempt(track.live_versions) or []
    for version in track.versions():
        # An earlier version may name a field that the schema has since lost.
        fields = schema.fields if schema and version in live else None
        diagnoses.attempt(track.load, version, fields=fields)
    diagnoses.attempt(family.require_selectors)


def _can_roll_back(track: Track[Any]) -> None:
    for version in sorted(set(track.rollout().previous) - {0, *track.versions()}):
        problem, path = f"a rollback would need v{version}.yaml", track.rollout_path
        fix = "restore that file, or take its number out of previous:"
        raise UsageError(problem, fix, path, line_with("previous:", path))


def _strategies(family: Family, site: Site | None, diagnoses: Diagnoses) -> None:
    track = family.strategies
    live = diagnoses.attempt(track.live_versions) or []
    for version in track.versions():
        engines = site.engines if site and version in live else None
        diagnoses.attempt(track.load, version, engines=engines)


def unread_files(project: Project, diagnoses: Diagnoses) -> None:
    for top, (pattern, words) in EXPECTED.items():
        folder = project.root / top
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if LOOKS_LIKE_YAML.fullmatch(path.name) and not re.fullmatch(pattern, name):
                diagnoses.add("fault", "is never read", f"name it {top}/{words}", path)
    for folder in sorted(project.root.glob("skills/[!._]*/")):
        if not (folder / "SKILL.md").exists():
            diagnoses.add("fault", "has no SKILL.md", "add one, or remove the folder", folder)
    if (path := project.root / "repair" / "check.py").exists():
        diagnoses.add("fault", "is never read", "name it repair/checks.py", path)
    if (path := project.root / "selectors" / "__init__.py").exists():
        problem = "hides Python's own module `selectors`, which breaks asyncio"
        diagnoses.add("fault", problem, "delete it", path)


def python_spiders(project: Project) -> set[str]:
    with suppress(UsageError, OSError):  # The state check reports these errors.
        return watched_spiders(project)
    return set()


def families(project: Project, diagnoses: Diagnoses) -> None:
    """Check that each declared family can get pages and has files, and that none is undeclared."""
    sites, watched = project.readable_sites(), python_spiders(project)
    for name, site in sites.items():
        for rule in site.families:
            _declared(Family(project, name, rule), site, diagnoses)
    for family in project.versioned_families():
        folder = next(t.folder for t in (family.selectors, family.strategies) if t.folder.exists())
        if (own := sites.get(family.site)) and family.name not in own.families:
            problem = f"spiders/{family.site}.yaml has no family '{family.name}'"
            fix = f"add it under families:, or: {suggest(family.name, own.families)}"
            diagnoses.add("fault", problem, fix, folder)
        elif not (project.site_path(family.site).exists() or family.site in watched):
            problem = f"there is no spiders/{family.site}.yaml, so only a Python spider can use it"
            close = get_close_matches(family.site, project.site_names(), n=1, cutoff=0.75)
            fix = f"did you mean '{close[0]}'?" if close else "if none does, write that file"
            diagnoses.add("note", problem, fix, folder)


def _declared(family: Family, site: Site, diagnoses: Diagnoses) -> None:
    path, pattern = family.project.site_path(family.site), site.families[family.name].match
    line = line_with(f" {family.name}:", path)
    earlier = list(site.families)[: list(site.families).index(family.name)]
    if taker := next((n for n in earlier if _hides(site.families[n].match, pattern)), None):
        problem = f"family '{family.name}' gets no page: '{taker}' comes first and takes them all"
        diagnoses.add("fault", problem, f"move it above '{taker}'", path, line)
    elif not _start(pattern).startswith("/"):
        problem = f"family '{family.name}' gets no page: a path starts with /"
        fix = "match the URL's path and query, without its host, such as ^/p/"
        diagnoses.add("fault", problem, fix, path, line)
    elif not family.selectors.folder.exists():
        problem = f"family '{family.name}' has no selectors, so its pages give nothing"
        fix = f"write {family.project.relative(family.selectors.path(1))}"
        diagnoses.add("note", problem, fix, path, line)


def _start(pattern: str) -> str:
    """Return the prefix of every path that the pattern matches."""
    found = FIXED_START.fullmatch(pattern)
    return (found and found[1]) or "/"


def _hides(first: str, second: str) -> bool:
    """Return whether the first pattern is certain to match every path that the second does."""
    with suppress(TimeoutError):
        found = not LOOKS_AHEAD.search(first) and regex.search(first, _start(second), timeout=1)
        return first == second or bool(found)
    return False


def references(project: Project, diagnoses: Diagnoses) -> None:
    """Check the variables, certificates, handlers and CSV files that the files refer to."""
    for name, site in project.readable_sites().items():
        if _variables_are_set(site.model_dump_json(), project.site_path(name), diagnoses):
            diagnoses.attempt(RetrievalPlan.load, project, name)
            diagnoses.attempt(Starts.of(project, name, site).requests)
    addresses = " ".join(webhook.url for webhook in project.policy().webhooks)
    _variables_are_set(addresses, project.root / "repair" / "policy.yaml", diagnoses)


def _variables_are_set(text: str, path: Path, diagnoses: Diagnoses) -> bool:
    unset = [name for name in VARIABLE.findall(text) if not os.environ.get(name)]
    for name in unset:
        line = line_with(f"${{{name}}}", path)
        diagnoses.add("fault", f"the environment has no {name}", f"export {name}=...", path, line)
    return not unset
