"""This module loads `repair/checks.py`, the project's own semantic checks."""

import runpy
import traceback
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path
from typing import Any

from webmend.errors import UsageError

# A check takes a record's typed values, and yields pairs of a field's name and its problem.
RecordCheck = Callable[[dict[str, Any]], Iterable[tuple[str, str]] | None]
ProjectCheck = Callable[[str, str, dict[str, Any]], Iterable[tuple[str, str]] | None]
SHAPE = "define check(site, family, record), and have it yield pairs of a field and a reason"


def load_check(path: Path) -> ProjectCheck | None:
    if not path.exists():
        return None
    try:
        check = runpy.run_path(str(path)).get("check")
    except Exception as error:
        raise _located(error, path) from None
    if not callable(check):
        raise UsageError("has no function check", SHAPE, path)
    return partial(_run, check, path)


def _run(check: ProjectCheck, path: Path, *arguments: Any) -> list[tuple[str, str]]:
    try:
        return [(str(name), str(reason)) for name, reason in check(*arguments) or ()]
    except Exception as error:
        raise _located(error, path) from None


def _located(error: Exception, path: Path) -> UsageError:
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(path)]
    line = error.lineno if isinstance(error, SyntaxError) else lines[-1] if lines else None
    fix = "correct the Python code" if line else SHAPE
    return UsageError(f"{type(error).__name__}: {error}", fix, path, line)
