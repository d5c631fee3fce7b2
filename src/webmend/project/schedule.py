"""When a site is crawled."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from cronsim import CronSim, CronSimError
from pydantic import field_validator, model_validator

from webmend.project.base import OR_A_STRING, Model, invalid, suggest

SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
CRON_FIX = 'write minute, hour, day, month and weekday in quotes, such as "0 6 * * *"'


class Schedule(Model):
    model_config = OR_A_STRING

    cron: str
    timezone: str = "UTC"

    @model_validator(mode="before")
    @classmethod
    def _bare_cron(cls, data: Any) -> Any:
        return {"cron": data} if isinstance(data, str) else data

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, value: str) -> str:
        value = SHORTHANDS.get(value, value)
        try:
            if len(value.split()) != 5:
                raise CronSimError("it needs five fields")
            CronSim(value, datetime.now(UTC))
        except CronSimError as error:
            raise invalid(f"'{value}' is no cron line: {str(error).lower()}", CRON_FIX) from None
        return value

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, value: str) -> str:
        try:
            ZoneInfo(value)
        except (KeyError, ValueError, OSError):
            close = suggest(value, available_timezones())
            fix = close if close.endswith("?") else "write one such as Europe/London"
            raise invalid(f"unknown time zone '{value}'", fix) from None
        return value
