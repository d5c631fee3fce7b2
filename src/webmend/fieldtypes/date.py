"""A date is the day that the page names, whatever time or time zone stands beside it."""

from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from webmend.fieldtypes.datetime import LONGEST, DatetimeType
from webmend.fieldtypes.datetime.clocks import before_times
from webmend.fieldtypes.values import Context, NoValue
from webmend.page import Node
from webmend.page.figures import in_ascii
from webmend.page.text import text_of


class DateType(DatetimeType):
    pattern = r"\d{4}-\d\d-\d\d"
    sql_type = "DATE"
    json_schema = ("date",)

    def read(self, node: Node, context: Context) -> date:
        try:
            found = super().read(node, context)
        except NoValue:
            # A doubt about the time or its zone leaves the day certain.
            text, locale = in_ascii(text_of(node)), context.locale
            day = len(text) <= LONGEST and before_times(text, locale.language if locale else "en")
            if not day:
                raise
            found = super().read(Node(None, day), context)
        return found.date() if isinstance(found, datetime) else found

    def fit(self, name: str, values: Sequence[Any]) -> int:
        """A spider that has given only days so far may come to give times."""
        return 0
