"""The gate runs the same deterministic replay on every candidate, whoever proposed it."""

from webmend.repair.gate.verdict import examine, overrun, replay

__all__ = ["examine", "overrun", "replay"]
