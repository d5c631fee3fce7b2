"""A date is the day that the page names, whatever time or time zone stands beside it."""

import re
from collections.abc import Sequence
from datetime import date, datetime
from typing import Any

from webmend.fieldtypes.datetime import DatetimeType
from webmend.fieldtypes.values import Context
from webmend.page import Node
from webmend.page.text import text_of

TIME = r"\d\d?(?:[:h]\d\d(?: ?[ap]\.?m\b\.?)?| ?[ap]\.?m\b\.?)"
END_OF_SPAN = re.compile(rf"(?<![\d:T])({TIME}) ?(?:[-–—~]|to|bis) ?{TIME}(?![\d:])", re.I)


class DateType(DatetimeType):
    pattern = r"\d{4}-\d\d-\d\d"
    sql_type = "DATE"
    json_schema = ("date",)

    def read(self, node: Node, context: Context) -> date:
        start, is_a_span = END_OF_SPAN.subn(r"\1", text_of(node)[:200])
        found = super().read(Node(None, start) if is_a_span else node, context)
        return found.date() if isinstance(found, datetime) else found

    def fit(self, name: str, values: Sequence[Any]) -> int:
        """A spider that has given only days so far may come to give times."""
        return 0
