"""A start request is a template, with the lists, ranges and CSV columns that fill it."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Discriminator, Tag
from pydantic import Field as Setting

from webmend.project.arguments import DATE_FIX, RELATIVE, TODAY, Value, Written, value_of
from webmend.project.base import Model, invalid, suggest
from webmend.project.templates import PLACEHOLDER, Template, fill_text

MAX_STARTS = 100_000
TOO_MANY = f"a crawl has at most {MAX_STARTS:,} start requests"
NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,17})(?:\.[0-9]+)?")
DATE_STEP = re.compile(r"([1-9][0-9]{0,5})? *(?:(day|month)s?)?")


def _placeholder_name(name: str) -> str:
    if not re.fullmatch(r"\w+", name) or name == TODAY:
        fix = "use letters, digits and '_', and any word but today"
        raise invalid(f"'{name}' cannot be a placeholder's name", fix)
    return name


PlaceholderName = Annotated[str, AfterValidator(_placeholder_name)]


class Range(Model):
    """A range of numbers or dates includes both of its ends."""

    from_: Written = Setting(alias="from")
    to: Written
    step: Written = Setting("1", description="A number; for dates, such as 7 days or 1 month")

    def values(self, arguments: Mapping[str, Value]) -> Sequence[Value]:
        first, last = _end(self.from_, arguments, "from"), _end(self.to, arguments, "to")
        step = fill_text(self.step, arguments)
        if isinstance(first, date) and isinstance(last, date):
            values: Sequence[Value] = _dates(first, last, step) if first <= last else []
        elif isinstance(first, Decimal) and isinstance(last, Decimal):
            values = _numbers(first, last, step) if first <= last else []
        else:
            raise invalid(f"goes from {first} to {last}", "give two numbers, or two dates")
        if not values:
            raise invalid(f"from ({first}) is after to ({last})", "swap them, or move one of them")
        return values


class CsvColumn(Model):
    """Columns of the same file are read together, a row at a time."""

    csv: Written = Setting(description="The file's path in the project")
    column: Written | None = Setting(None, description="By default the placeholder's name")
    type: Literal["text", "number"] = "text"


def _kind_of(data: Any) -> str:
    if not isinstance(data, dict | Model):
        return "<list>"
    return "<range>" if dict(data).keys().isdisjoint({"csv", "column"}) else "<csv>"


Series = Annotated[
    Annotated[list[Written], Setting(min_length=1), Tag("<list>")]
    | Annotated[Range, Tag("<range>")]
    | Annotated[CsvColumn, Tag("<csv>")],
    Discriminator(_kind_of),
]


class StartRequest(Template):
    url: str
    for_each: dict[PlaceholderName, Series] = Setting(
        {}, description="A request is made for each combination of these values"
    )

    def check_names(self, arguments: Collection[str], *at: str | int) -> None:
        """Refuse, in a validator, a placeholder without values and values without a placeholder."""
        self.check({*arguments, *self.for_each, TODAY}, *at, environment=True)
        for name, text in self._series_texts():
            here = (*at, "for_each", name)
            for dollar, used, _ in PLACEHOLDER.findall(text):
                if dollar:
                    problem = "the environment is not read under for_each:"
                    raise invalid(problem, "write it in the URL or the body", *here)
                if used not in (*arguments, TODAY):
                    fix = suggest(used, arguments) if arguments else "add it under args:"
                    raise invalid(f"there is no argument '{used}'", fix, *here)
            if name in arguments:
                raise invalid(f"'{name}' is also an argument", "rename one of the two", *here)
            if name not in self.placeholders:
                fix = f"write {{{name}}} in the URL or the body, or remove it"
                raise invalid(f"the request does not use '{name}'", fix, *here)

    @property
    def arguments(self) -> set[str]:
        """Name the arguments that it uses. A date that is relative to today uses that one."""
        texts = [text for _, text in self._series_texts()]
        names = {found[2] for text in texts for found in PLACEHOLDER.finditer(text)}
        names |= {TODAY for text in texts if RELATIVE.fullmatch(text)}
        return names | set(self.placeholders) - self.for_each.keys()

    def _series_texts(self) -> Iterator[tuple[str, str]]:
        for name, series in self.for_each.items():
            texts = series if isinstance(series, list) else dict(series).values()
            yield from ((name, text) for text in texts if text is not None)


def filled(text: str, arguments: Mapping[str, Value]) -> Value:
    """Return what a text under `for_each` stands for. An argument alone keeps its type."""
    if (whole := PLACEHOLDER.fullmatch(text)) and not whole[3]:
        return arguments[whole[2]]
    today = arguments[TODAY]
    assert isinstance(today, date)
    return fill_text(text, arguments) if PLACEHOLDER.search(text) else value_of(text, today)


def _end(text: str, arguments: Mapping[str, Value], key: str) -> date | Decimal:
    value = filled(text, arguments)
    if isinstance(value, str):  # It may be a date that was put together, as in '{year}-01-01'.
        value = value if PLACEHOLDER.search(value) else filled(value, arguments)
    if isinstance(value, date):
        return value
    if NUMBER.fullmatch(str(value)):
        return Decimal(str(value))
    if str(value).isdigit() and str(value).startswith("0"):
        fix = "leave the zeros out, and pad the placeholder instead, as in {n:03}"
        raise invalid(f"'{value}' has a leading zero", fix, key)
    raise invalid(f"{str(value)!r:.60} is neither a number nor a date", DATE_FIX, key)


def _numbers(first: Decimal, last: Decimal, step: str) -> list[int] | list[Decimal]:
    if not NUMBER.fullmatch(step) or (size := Decimal(step)) <= 0:
        raise invalid(f"'{step}' is not a step for numbers", "write a number above 0", "step")
    numbers = [first + n * size for n in _steps(int((last - first) / size))]
    return numbers if "." in f"{first}{step}" else list(map(int, numbers))


def _dates(first: date, last: date, step: str) -> list[date]:
    if not (found := DATE_STEP.fullmatch(step)):
        raise invalid(f"'{step}' is not a step for dates", "write 7 days, or 1 month", "step")
    size = int(found[1] or 1)
    if found[2] != "month":
        return [first + timedelta(n * size) for n in _steps((last - first).days // size)]
    # Months start on their first day, or 20 January to 10 February would leave February out.
    start, end = (12 * day.year + day.month - 1 for day in (first, last))
    months = (start + n * size for n in _steps((end - start) // size))
    return [date(month // 12, month % 12 + 1, 1) for month in months]


def _steps(last: int) -> range:
    if last >= MAX_STARTS:
        raise invalid(f"has {last + 1:,} values, and {TOO_MANY}", "narrow it, or take larger steps")
    return range(last + 1)
