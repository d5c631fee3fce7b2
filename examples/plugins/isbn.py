"""A field type for a book's ISBN. A schema names it as `type: plugins.isbn.IsbnType`."""

import re

from webmend.fieldtypes import Ambiguous, Context, FieldType, NoValue
from webmend.page import Node
from webmend.page.text import text_of

ISBN = re.compile(r"(?<!\d)97[89](?:[ -]?\d){10}(?!\d)")


class IsbnType(FieldType):
    pattern = r"\d{13}"  # After a crawl, every stored value is checked against this.
    hint = ISBN  # The learner reads only the texts that have a match for this.
    words = "isbn ean"  # Markup or a label with one of these words counts for a node.

    def read(self, node: Node, context: Context) -> str:
        found = {re.sub(r"\D", "", isbn) for isbn in ISBN.findall(text_of(node))}
        if not found:
            raise NoValue("the match holds no ISBN")
        if len(found) > 1:
            raise Ambiguous("the match holds several ISBNs")
        isbn = found.pop()
        if sum(int(digit) * (3 if place % 2 else 1) for place, digit in enumerate(isbn)) % 10:
            raise NoValue(f"the check digit of {isbn} is wrong")
        return isbn
