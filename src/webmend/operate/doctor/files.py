"""Loading every file of a project, each on its own, so that one fault hides no other."""

import re
from typing import Any

from webmend.errors import UsageError
from webmend.operate.doctor.diagnoses import Diagnoses
from webmend.operate.doctor.sites import python_spiders
from webmend.project import Family, Project
from webmend.project.base import NAME
from webmend.project.datasets import dataset_paths, load_dataset
from webmend.project.fixtures import RETIRED, Fixture
from webmend.project.layout import Track
from webmend.project.site import Site, line_with
from webmend.repair.gate.verdict import project_checks
from webmend.repair.proposers.registry import build_proposers
from webmend.skills.library import Library
from webmend.skills.skill import Skill


def contents(project: Project, findings: Diagnoses) -> None:
    sites = {name: findings.attempt(project.site, name) for name in project.site_names()}
    if not (sites or project.families() or python_spiders(project)):
        fix = "write spiders/<site>.yaml, or run `webmend scout`"
        findings.add("note", "there is no site yet", fix)
    for family in project.versioned_families():
        _selectors(family, findings)
        _strategies(family, sites.get(family.site), findings)
        for track in (family.selectors, family.strategies):
            findings.attempt(_can_roll_back, track)
    for folder in sorted(project.root.glob("fixtures/*/*/*/")):
        if not (folder / RETIRED).exists():
            findings.attempt(Fixture.read, folder)
    if policy := findings.attempt(project.policy):
        findings.attempt(build_proposers, [name for name in policy.proposers if "." in name])
        findings.attempt(project_checks, project)
    findings.attempt(lambda: project.check)
    for name in dataset_paths(project):
        findings.attempt(load_dataset, project, name)
    for folder in Library(project).folders():
        findings.attempt(Skill.read, folder)


def _selectors(family: Family, findings: Diagnoses) -> None:
    track, schema = family.selectors, findings.attempt(family.schema)
    live = findings.attempt(track.live_versions) or []
    for version in track.versions():
        # An earlier version may name a field that the schema has since lost.
        fields = schema.fields if schema and version in live else None
        findings.attempt(track.load, version, fields=fields)
    findings.attempt(family.require_selectors)


def _can_roll_back(track: Track[Any]) -> None:
    for version in sorted(set(track.rollout().previous) - {0, *track.versions()}):
        problem, path = f"a rollback would need v{version}.yaml", track.rollout_path
        fix = "restore that file, or take its number out of previous:"
        raise UsageError(problem, fix, path, line_with("previous:", path))


def _strategies(family: Family, site: Site | None, findings: Diagnoses) -> None:
    track = family.strategies
    live = findings.attempt(track.live_versions) or []
    for version in track.versions():
        engines = site.engines if site and version in live else None
        findings.attempt(track.load, version, engines=engines)


VERSION = r"[^/]+/[^/]+/(v[1-9]\d*|rollout)\.yaml"
# For each folder: the YAML files that are read there, and the same in words.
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


def unread_files(project: Project, findings: Diagnoses) -> None:
    for top, (pattern, words) in EXPECTED.items():
        folder = project.root / top
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder).as_posix()
            if LOOKS_LIKE_YAML.fullmatch(path.name) and not re.fullmatch(pattern, name):
                findings.add("fault", "is never read", f"name it {top}/{words}", path)
    for folder in sorted(project.root.glob("skills/[!._]*/")):
        if not (folder / "SKILL.md").exists():
            findings.add("fault", "has no SKILL.md", "add one, or remove the folder", folder)
    if (path := project.root / "repair" / "check.py").exists():
        findings.add("fault", "is never read", "name it repair/checks.py", path)
    if (path := project.root / "selectors" / "__init__.py").exists():
        problem = "hides Python's own module `selectors`, which breaks asyncio"
        findings.add("fault", problem, "delete it", path)
