"""webmend: a deterministic scraper with a maintenance loop beside it."""

__version__ = "0.1.0"
