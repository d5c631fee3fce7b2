"""What only many pages can show: the checks that run over a whole crawl, once it has ended."""

from webmend.repair.health.verdict import accept, alarms_of, baseline_before, judge, latest_run

__all__ = ["accept", "alarms_of", "baseline_before", "judge", "latest_run"]
