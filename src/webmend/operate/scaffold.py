"""Create a project by copying the example project that this package ships."""

import shutil
from pathlib import Path

import git

from webmend.errors import UsageError
from webmend.project import Project
from webmend.project.shipped import EXAMPLE, TEMPLATES
from webmend.review.gitcommand import require_git
from webmend.review.repository import Repository

SHARED = (
    ".vscode/settings.json",
    "schemas",
    "scrapy.cfg",
    "pipelines/definitions.py",
    "repair/checks.py",
    "repair/policy.yaml",
    "skills",
)


def init(folder: Path, *extras: str) -> Project:
    """Make a project and its first commit. `extras` are more of the example's paths to copy."""
    require_git()
    folder = folder.resolve()
    files = _files(TEMPLATES, ".") | {
        n: s for p in (*SHARED, *extras) for n, s in _files(EXAMPLE, p).items()
    }
    if folder.exists() and not folder.is_dir():
        raise UsageError("is a file", "name a new or empty folder", folder)
    if taken := [name for name in files if (folder / name).exists()]:
        raise UsageError("is there already", "name a new or empty folder", folder / taken[0])
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / name)
    if not (folder / ".git").exists():
        git.Repo.init(folder, initial_branch="main")
    project = Project(folder)
    commit_files(project, "Start a webmend project", *files)
    return project


def commit_files(project: Project, message: str, *paths: str) -> None:
    repository = Repository(project)
    repository.run("add", "--", *paths)
    repository.run("commit", "--quiet", "-m", message, "--", *paths)


def _files(root: Path, part: str) -> dict[str, Path]:
    """Map target names to files. Templates write a leading dot as `dot-`, to hide from git."""
    paths = (path for path in (root / part, *(root / part).rglob("*")) if path.is_file())
    return {
        "/".join(name.replace("dot-", ".", name.startswith("dot-")) for name in parts): path
        for path in paths
        if "__pycache__" not in (parts := path.relative_to(root).parts)
    }
