"""webmend: a deterministic scraper with a maintenance loop beside it.

These names are the whole Python API. Each is imported on first use, so commands start quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from webmend.errors import UsageError

if TYPE_CHECKING:
    from webmend.adopt.addon import Addon
    from webmend.adopt.managed import managed
    from webmend.adopt.standalone import Extracted, extract_html

__all__ = ["Addon", "Extracted", "UsageError", "extract_html", "managed"]

if not TYPE_CHECKING:  # or a type checker would accept any misspelt name
    _MODULES = {
        "Addon": "addon",
        "managed": "managed",
        "Extracted": "standalone",
        "extract_html": "standalone",
    }

    def __getattr__(name: str) -> object:
        if name not in _MODULES:
            raise AttributeError(f"module 'webmend' has no attribute '{name}'")
        return getattr(import_module(f"webmend.adopt.{_MODULES[name]}"), name)
