"""A project names its own field types, proposers and gate checks by import path, as in Scrapy."""

import pkgutil
import re
import sys
from pathlib import Path
from typing import Any

from webmend.errors import UsageError

IMPORT_PATH = re.compile(r"[A-Za-z_]\w*(?:\.[A-Za-z_]\w*)+")

_roots: dict[str, None] = {}


def search_in(root: Path) -> None:
    """Let plug-ins be imported from this folder. `sys.path` changes only once one is loaded."""
    _roots[str(root.resolve())] = None


def load_plugin(path: str) -> Any:
    """Import the class or function at a path such as `plugins.isbn.IsbnType`."""
    sys.path += [root for root in _roots if root not in sys.path]
    try:
        return pkgutil.resolve_name(":".join(path.rsplit(".", 1)))
    except Exception as error:  # The module is the user's own, and may raise anything.
        fix = "write MODULE.NAME for a module that is installed or in the project's folder"
        raise UsageError(f"{path} cannot be loaded: {type(error).__name__}: {error}", fix) from None
