"""Projects on disk, and the command as a user runs it."""

import json
import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from webmend.project import Project


def write(root: Path, files: dict) -> Project:
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
    return Project(root)


def webmend(folder, *arguments, expect=0, env=None, tracebacks=False):
    """Run the command in its own process, and insist on its exit status."""
    result = subprocess.run(
        [sys.executable, "-m", "webmend", *map(str, arguments)],
        cwd=folder if isinstance(folder, Path | str) else folder.root,
        env=os.environ | (env or {}),
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert tracebacks or "Traceback" not in result.stderr, result.stderr
    assert result.returncode == expect, result.stdout + result.stderr
    return result


def read_jsonl(path):
    return [json.loads(line) for line in Path(path).read_text().splitlines()]


def require(present, hint):
    """Skip a test whose browser or server is missing, except in CI, which must have it."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(hint)
