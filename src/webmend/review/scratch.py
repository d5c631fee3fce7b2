"""Run the gate on a change's files, in a scratch copy of the project."""

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from webmend.project import Project
from webmend.project.files import write_atomically
from webmend.repair.replay import replay_project


@contextmanager
def overlaid(project: Project, site: str, files: Mapping[str, bytes | None]) -> Iterator[Project]:
    """Yield a copy of one site with these files applied, and with its own state folder."""
    parts = ["repair/checks.py", "repair/policy.yaml", f"spiders/{site}.yaml"]
    parts += [f"{top}/{site}" for top in ("spiders", "selectors", "fixtures")]
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        for part in parts:
            if (source := project.root / part).is_dir():
                shutil.copytree(source, root / part)
            elif source.exists():
                write_atomically(root / part, source.read_bytes())
        for path, content in files.items():
            if content is None:
                (root / path).unlink(missing_ok=True)
            else:
                write_atomically(root / path, content)
        yield Project(root, scratch=True)


def failures_with(project: Project, site: str, files: Mapping[str, bytes | None]) -> list[str]:
    """Replay the families that these files touch, and return the failures that block a merge."""
    touched = {"/".join(path.split("/")[1:3]) for path in files}
    with overlaid(project, site, files) as trial:
        results = replay_project(trial)
    return [
        f"{result.family} v{result.version}, {check.target}, {check.name}: {check.detail}"
        for result in results
        if result.family in touched
        for check in result.verdict.failures
    ]
