"""A canary reaches a crawl only if its files, as they are on this machine, pass the gate."""

import hashlib
import inspect
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from webmend.errors import UsageError
from webmend.plugins import load_plugin
from webmend.project import Family
from webmend.project.files import write_atomically
from webmend.project.rollout import Rollout
from webmend.project.shipped import PACKAGE

PASSED = "passed"


def admitted(family: Family, kind: str) -> Rollout:
    """Return a track's rollout as a crawl may use it, which is without a canary that fails."""
    rollout = family.track(kind).rollout()
    if rollout.canary and canary_fault(family):
        return rollout.model_copy(update={"canary": None})
    return rollout


def passed_over(family: Family) -> str:
    """Return the sentence that says why a family's canary is not used, or "" if it is."""
    fault = canary_fault(family)
    return fault and f"the canary of {family} is passed over, as it fails the gate: {fault}"


def canary_fault(family: Family) -> str:
    """Return the first failure of a family's canary. Its two tracks stand or fall together."""
    strategy, selectors = (t.rollout().canary for t in (family.strategies, family.selectors))
    try:
        if strategy:  # A strategy's replay needs the live site, so here it only has to load.
            has_file = family.project.site_path(family.site).exists()
            engines = family.project.site(family.site).engines if has_file else None
            family.strategies.load(strategy.version, engines=engines)
        return _remembered_fault(family, selectors.version) if selectors else ""
    except UsageError as error:
        return briefly(error)


def briefly(error: UsageError) -> str:
    """Name the file without its folder, which may be a scratch copy's or this machine's own."""
    return f"{error.file.name}: {error.problem}" if error.file else error.problem


def _remembered_fault(family: Family, canary: int) -> str:
    digest = _digest(family)
    path = family.project.state / "verdicts" / family.site / family.name
    with suppress(OSError, ValueError):
        known, verdict = path.read_text("utf-8").split(" ", 1)
        if known == digest:
            return "" if verdict == PASSED else verdict
    # This is a crawl's one import from the repair side, and most crawls never come to it.
    from webmend.repair.fixture_replay import failures_of

    fault = next(iter(failures_of(family, canary)), "")
    if _digest(family) != digest:  # The files changed under the gate, as in a `git pull`.
        return _remembered_fault(family, canary)
    with suppress(OSError):
        write_atomically(path, f"{digest} {fault or PASSED}".encode(errors="replace"))
    return fault


def _digest(family: Family) -> str:
    """Hash all that the verdict depends on. A wider share is not part of that."""
    track, project = family.selectors, family.project
    plugins: list[Any] = list(map(load_plugin, project.policy().gate_checks))
    plugins += [type(f.kind) for f in family.schema().fields.values() if "." in f.type]
    files = [
        family.schema_path,
        *map(track.path, track.versions()),
        *sorted(family.fixture_folder.glob("*/*")),
        project.root / "repair" / "checks.py",
        *(Path(getattr(inspect.getmodule(one), "__file__", None) or "") for one in plugins),
    ]
    contents = [
        (path.parts[-2:], hashlib.sha256(path.read_bytes()).digest())
        for path in files
        if path.is_file()
    ]
    settings = (track.rollout().widened(1), family.locale(), project.policy().gate_checks)
    release = (version("webmend"), _code_digest(PACKAGE))
    return hashlib.sha256(repr((contents, settings, release)).encode()).hexdigest()


@cache
def _code_digest(package: Path) -> str:
    """Hash webmend's own code, since an upgrade from git may keep the version number."""
    return hashlib.sha256(b"".join(map(Path.read_bytes, sorted(package.rglob("*.py"))))).hexdigest()
