"""A site's arguments have defaults in its file, and `crawl -a` overrides them."""

import re
import shlex
from collections.abc import Mapping
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any

from pydantic import PlainValidator

from webmend.errors import UsageError
from webmend.project.base import Unquoted, invalid, suggest
from webmend.project.yamlfile import JSON_LITERAL

TODAY = "today"
RELATIVE = re.compile(r"today(?: *([+-]) *([0-9]{1,5}))?")
LIKE_A_DATE = re.compile(r"today(?: *[+-].*)?|[0-9]{4}-[0-9]{1,2}-[0-9]{1,2}")
DATE_FIX = "write it as 2026-01-31, as today, or as today-7 for seven days ago"

Value = str | bool | int | Decimal | date


def _text(value: Any) -> str:
    if isinstance(value, dict) and list(value.values()) == [None]:
        [name] = value
        raise invalid(f"YAML reads {{{name}}} as a mapping", f"put it in quotes: '{{{name}}}'")
    if not isinstance(value, str):
        raise invalid("needs one value", "write a text, a number or a date; '' is an empty text")
    value_of(value, date.today())
    return value


# Pydantic's own `str` would forget whether a number stood in quotes.
Written = Annotated[str, PlainValidator(_text, json_schema_input_type=str)]


def value_of(text: str, today: date) -> Value:
    """Give a value its type. A number in quotes or with a leading zero stays a text."""
    if LIKE_A_DATE.fullmatch(text):
        return date_of(text, today)
    if not isinstance(text, Unquoted):
        return text
    if text in ("true", "false"):
        return text == "true"
    return Decimal(text) if "." in text else int(text)


def date_of(text: str, today: date) -> date:
    try:
        if relative := RELATIVE.fullmatch(text):
            return today + timedelta(int("".join(relative.groups("0"))))
        return date.fromisoformat(text)
    except (ValueError, OverflowError):
        raise invalid(f"{text!r:.60} is not a date", DATE_FIX) from None


def resolve(defaults: Mapping[str, str], given: Mapping[str, str], today: date) -> dict[str, Value]:
    """Return today's date and each argument's value. A given one is read as its default is."""
    for name in given:
        if name not in defaults:
            fix = suggest(name, defaults) if defaults else "give it a default under args:"
            raise UsageError(f"there is no argument '{name}'", fix)
    today = _given_date(TODAY, given.get(TODAY, TODAY), today)
    values = {TODAY: today} | {name: value_of(text, today) for name, text in defaults.items()}
    for name, text in given.items():
        if isinstance(values[name], date):
            values[name] = today if name == TODAY else _given_date(name, text, today)
        elif isinstance(defaults[name], Unquoted) and JSON_LITERAL.fullmatch(text):
            values[name] = value_of(Unquoted(text), today)
        else:
            values[name] = text
    return values


def _given_date(name: str, text: str, today: date) -> date:
    try:
        return date_of(text.strip(), today)
    except ValueError as error:
        raise UsageError(f"-a {name}: {error}", DATE_FIX) from None


def as_options(arguments: Mapping[str, str]) -> str:
    return " ".join(f"-a {name}={shlex.quote(value)}" for name, value in arguments.items())
