"""`repair/checks.py`: the project's own semantic checks."""

import runpy
import traceback
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from webmend.errors import UsageError

# Given a record's typed values, yields a field's name and what is wrong with it.
RecordCheck = Callable[[dict[str, Any]], Iterable[tuple[str, str]] | None]
ProjectCheck = Callable[[str, str, dict[str, Any]], Iterable[tuple[str, str]] | None]


def load_check(path: Path) -> ProjectCheck | None:
    if not path.exists():
        return None
    try:
        namespace = runpy.run_path(str(path))
    except Exception as error:
        lines = [
            f.lineno for f in traceback.extract_tb(error.__traceback__) if f.filename == str(path)
        ]
        line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
        problem = f"{type(error).__name__}: {error}"
        raise UsageError(problem, "correct the Python code", path, line) from None
    check: ProjectCheck | None = namespace.get("check")
    if not callable(check):
        raise UsageError("has no function check", "define check(site, family, record)", path)
    return check
