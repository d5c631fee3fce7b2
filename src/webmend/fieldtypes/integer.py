"""An integer is read as a decimal is, but a separator in it can only group thousands."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from webmend.fieldtypes.decimal import DecimalType, are_numbers, read_number
from webmend.fieldtypes.values import Ambiguous, Context, Typed
from webmend.page import Node


class IntegerType(DecimalType):
    pattern = r"-?\d+"
    sql_type = "BIGINT"
    json_schema = ("integer",)

    def read(self, node: Node, context: Context) -> int:
        number = read_number(node, context, whole=True) * (context.scale or 1)
        if number != number.to_integral_value():
            raise Ambiguous(f"{number} is not a whole number")
        return int(number)

    def read_item(self, value: Any, context: Context) -> Typed:
        """A rating that has been whole so far may come to be 4.5, and that is no break."""
        number = super().read_item(value, context)
        return int(number) if isinstance(number, Decimal) and number % 1 == 0 else number

    def fit(self, name: str, values: Sequence[Any]) -> int:
        return 2 * (are_numbers(name, values) and not super().fit(name, values))
