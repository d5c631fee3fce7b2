"""The Dagster code location. `webmend ui` serves it."""

from pathlib import Path

from webmend.orchestration.definitions import build_definitions

defs = build_definitions(Path(__file__).resolve().parents[1])
