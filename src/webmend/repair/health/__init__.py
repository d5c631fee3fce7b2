"""These checks run over a whole crawl after it ends, and find what only many pages can show."""

from webmend.repair.health.verdict import accept, alarms_of, judge, latest_run

__all__ = ["accept", "alarms_of", "judge", "latest_run"]
