"""When a site is crawled."""

import re
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from pydantic import field_validator, model_validator

from webmend.project.base import Model, invalid, suggest

SHORTHANDS = ("@hourly", "@daily", "@weekly", "@monthly", "@yearly")
MONTHS = re.findall("...", "janfebmaraprmayjunjulaugsepoctnovdec")
WEEKDAYS = re.findall("...", "sunmontuewedthufrisat")
# What each field of a cron line may name.
FIELDS = {
    "minute": [*range(60)],
    "hour": [*range(24)],
    "day": [*range(1, 32)],
    "month": [*range(1, 13), *MONTHS],
    "weekday": [*range(8), *WEEKDAYS],
}
TERM = re.compile(r"(?:\*|(\w+)(?:-(\w+))?)(?:/0*[1-9]\d*)?", re.A)
CRON_FIX = 'write minute, hour, day, month and weekday in quotes, such as "0 6 * * *"'


class Schedule(Model):
    cron: str
    timezone: str = "UTC"

    @model_validator(mode="before")
    @classmethod
    def _bare_cron(cls, data: Any) -> Any:
        return {"cron": data} if isinstance(data, str) else data

    @field_validator("cron")
    @classmethod
    def _five_fields(cls, value: str) -> str:
        if value in SHORTHANDS:
            return value
        if len(value.split()) != len(FIELDS):
            raise invalid(f"'{value}' is no cron line", CRON_FIX)
        for (name, allowed), text in zip(FIELDS.items(), value.lower().split(), strict=True):
            for term in text.split(","):
                match = TERM.fullmatch(term)
                ends = [end for end in match.groups() if end] if match else [term]
                if any((int(end) if end.isdecimal() else end) not in allowed for end in ends):
                    raise invalid(f"'{term}' is no {name}", CRON_FIX)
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
