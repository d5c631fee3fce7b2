"""Run the gate on a change's files, in a scratch copy of the project."""

import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from shutil import copytree

from webmend.crawl.admission import briefly, canary_fault
from webmend.errors import UsageError
from webmend.project import Family, Project
from webmend.project.datasets import dataset_paths, load_dataset
from webmend.project.files import write_atomically
from webmend.repair.fixture_replay import failures_of
from webmend.review.repository import Files, Repository

RULES = ("repair/checks.py", "repair/policy.yaml")
TOPS = ("spiders", "selectors", "fixtures")
Gate = Callable[[Family], list[str]]


@contextmanager
def overlaid(project: Project, site: str, files: Files) -> Iterator[Project]:
    """Yield a copy of one site with these files applied, and with its own state folder."""
    with _scratch() as trial:
        for part in [*RULES, f"spiders/{site}.yaml", *(f"{top}/{site}" for top in TOPS)]:
            if (source := project.root / part).is_dir():
                copytree(source, trial.root / part)
            elif source.exists():
                write_atomically(trial.root / part, source.read_bytes())
        _apply(trial, files)
        yield trial


def failures_with(project: Project, site: str, files: Files) -> list[str]:
    """Replay the families that these files touch, and return the failures that block a merge."""
    touched = set(map(family_of, files))
    with overlaid(project, site, files) as trial:
        _load_site_files(trial)
        families = (family for family in trial.versioned_families() if str(family) in touched)
        return [failure for family in families for failure in live_failures(family)]


def failures_at(
    repository: Repository, commit: str, paths: Iterable[str], gate: Gate, rules: str = ""
) -> dict[str, list[str]]:
    """Replay the families that these paths touch as a commit has them, and say which fail.

    The checks and the policy come from the commit `rules`, so that unreviewed code never runs.
    """
    parts = set()
    for path in paths:
        is_a_site_file = path.startswith("spiders/") and path.count("/") == 1
        if name := Path(path).stem if is_a_site_file else family_of(path):
            parts |= {f"spiders/{name.split('/')[0]}.yaml", *(f"{top}/{name}" for top in TOPS)}
    with _scratch() as trial:
        _apply(trial, repository.files(rules or commit, *RULES) | repository.files(commit, *parts))
        try:
            _load_site_files(trial)
        except UsageError as error:
            return {briefly(error): [briefly(error)]}
        found = {str(family): _caught(gate, family) for family in trial.versioned_families()}
    return {name: failures for name, failures in found.items() if failures}


def dataset_failures(repository: Repository, base: str, files: Files) -> list[str]:
    """Say why the datasets among these files would not load if the files were merged."""
    if not any(path.startswith("datasets/") for path in files):
        return []
    with _scratch() as trial:
        _apply(trial, {**repository.files(base, "selectors"), **files})
        try:
            for name in dataset_paths(trial):
                load_dataset(trial, name)
        except UsageError as error:
            return [briefly(error)]
    return []


def live_failures(family: Family) -> list[str]:
    for version in family.strategies.live_versions():
        family.strategies.load(version)
    family.require_selectors()
    return [f for version in family.selectors.live_versions() for f in failures_of(family, version)]


def stable_failures(family: Family) -> list[str]:
    family.strategy()
    family.require_selectors()
    return failures_of(family, version) if (version := family.selectors.rollout().stable) else []


def committed_fault(family: Family) -> str:
    """Return why the canary fails the gate with the base's files in place of any edited ones."""
    repository = Repository(family.project)
    files = repository.files(repository.base, *RULES, *(f"{top}/{family}" for top in TOPS))
    with overlaid(family.project, family.site, files) as trial:
        return canary_fault(Family(trial, family.site, family.name))


def family_of(path: str) -> str:
    """Return a path's SITE/FAMILY, or "" for a shared file such as the site file."""
    top, *names = path.split("/")
    return "/".join(names[:2]) if top in TOPS and len(names) > 2 else ""


def _caught(gate: Gate, family: Family) -> list[str]:
    try:
        return gate(family)
    except UsageError as error:
        return [f"{family}, {briefly(error)}"]


def _load_site_files(trial: Project) -> None:
    trial.policy()
    for name in trial.site_names():
        trial.site(name)


@contextmanager
def _scratch() -> Iterator[Project]:
    with tempfile.TemporaryDirectory() as folder:
        yield Project(Path(folder), scratch=True)


def _apply(trial: Project, files: Files) -> None:
    for path, content in files.items():
        if content is None:
            (trial.root / path).unlink(missing_ok=True)
        elif ".." not in Path(path).parts:  # Git can be made to store such a name.
            write_atomically(trial.root / path, content)
