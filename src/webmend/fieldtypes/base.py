"""`FieldType` lists every question that webmend asks of a type, each with its usual answer.

This interface is provisional: it is not part of the public surface, and may change.
"""

import html
import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from lxml.html import HtmlElement

from webmend.fieldtypes.values import Context, NoValue, Typed
from webmend.page import Node, Page
from webmend.page.elements import lineage
from webmend.page.embedded import stated
from webmend.page.text import filled, text_of
from webmend.page.visibility import is_struck
from webmend.page.words import tokens

if TYPE_CHECKING:
    from webmend.fieldtypes.checks import FieldSpec, Sample, Subject

MACHINE_READABLE = re.compile(r"content|datetime|value|title|data-[a-z0-9_-]+")
TAGS = re.compile(r"</?[a-z][^<>]*>")
KEYBOARD = str.maketrans("‘’‚“”„–—‐−", "'''\"\"\"----", "\u00ad\u200b")
SHORT = 100  # No number, date or state is written with more characters than this.
MOSTLY = 0.9  # This share of a spider's values has to fit a type, for the type to be inferred.


class NormalizedValue(NamedTuple):
    """The learner compares values in this form, to find them equal or merely close."""

    key: str  # Equal values have equal keys.
    words: frozenset[str]  # Close values share some of these.
    amount: float | None = None  # If this is set, a similar amount is a close value too.
    size: float | None = None  # If this is set, it replaces the text's length as the size.

    @classmethod
    def of_text(cls, text: str) -> "NormalizedValue":
        if "&" in text or "<" in text:
            text = TAGS.sub(" ", html.unescape(text))
        words = tokens(unicodedata.normalize("NFKC", text))
        return cls("".join(words), frozenset(words))


class FieldType(ABC):
    """A subclass must define `read`. It overrides the rest only where it differs."""

    # These say what the values are like.
    pattern = r"(?s).+"  # Every stored value, as `str` writes it, matches this.
    sql_type: str | None = None  # This is its type in Parquet, where None means text.
    choices: tuple[str, ...] = ()  # If a value is one of a few fixed words, these are the words.
    has_few_values = False  # Many records rightly share one value.
    is_text = False  # It is free text, taken as the page writes it.
    is_markup = False  # It keeps the tags of such a text.
    is_number = False
    is_a_test = False  # An XPath test that is false gives it a value.
    is_address = False  # It stands in attributes, where no visitor reads it.
    needs_country = False  # The site's language is not enough to read it.
    is_unit = False  # It is the unit of the record's fields that have `needs_unit`.
    needs_unit = False
    stability = 1.0  # Below 1, values change between crawls and embedded copies of them lag.
    excusing: tuple[str, ...] = ()  # A record with one of these values may lack other fields.
    is_excusable = False  # It is one of the fields that such a record usually lacks.
    setting = ""  # A field of this type has to give this key too.

    # These steer the checks.
    is_on_cards = False  # Other records' cards and hidden copies show such values too.
    has_lookalikes = False  # Pages show other values of this type that pass a crawl's checks.
    structured_name = ""  # This is its property in schema.org's offers.

    # These guide the learner, and the choice of a type for a field that has none.
    hint = re.compile("")  # A text without a match for this is not worth reading.
    words = ""  # Markup and labels often call such a field by these words.
    minor_unit: Decimal | None = None  # JSON may give the value as a whole number of these.
    field_names = ""  # A field whose name matches this is of this type.
    family_name = ""  # The scout gives this name to a family that has such a field.
    json_schema: tuple[str, ...] = ()  # These are JSON Schema's types and formats for it.

    def of(self, field: "FieldSpec") -> Self:
        """Return the type as one field's `setting` completes it."""
        return self

    # Reading

    @abstractmethod
    def read(self, node: Node, context: Context) -> Typed:
        """Return the node's value. Raise `NoValue` if it has none, or `Ambiguous` if unsure."""

    def source(self, node: Node) -> Node:
        """Return the part of a match to read, which for an empty element is an attribute."""
        return filled(node)

    def must_agree(self, nodes: Sequence[Node]) -> bool:
        """Tell whether several matches are alternatives, so that to take the first is to guess."""
        wordings = {re.sub(r"[\d.,]+", "0", text_of(node)) for node in nodes}
        return self.is_on_cards or self.has_few_values or len(wordings) == 1

    def read_example(self, text: str, context: Context) -> Typed:
        """Read what a person typed, either as a crawl writes it or as the page shows it."""
        is_stored = re.fullmatch(self.pattern, text)
        return self.read(Node(None, text, data=text if is_stored else None), context)

    def read_item(self, value: Any, context: Context) -> Typed:
        """Read what a Python spider yielded."""
        return self.read(Node(None, str(value)), context)

    def stated(self, context: Context) -> list[Typed]:
        """Return the values that the page's structured data gives for such a field."""
        texts = stated(context.page, self.structured_name) if self.structured_name else []
        values = []
        for text in dict.fromkeys(texts):
            with suppress(NoValue):
                values.append(self.read(Node(None, text, data=text), Context(context.page)))
        return values

    def fit(self, name: str, values: Sequence[Any]) -> int:
        """Rate a spider's field: 3 if its name and values fit, 2 if its values do, or else 0."""
        return 0

    # Comparing and storing

    def parse(self, stored: Any) -> Hashable:
        """Turn a stored value into one that compares by meaning, as 9.5 equals 9.50."""
        return str(stored)

    def comparable(self, stored: Any) -> Any:
        """Parse a stored value or a list. One that was stored under another type stays as it is."""
        if isinstance(stored, list):
            return [self.comparable(item) for item in stored]
        with suppress(ArithmeticError, ValueError):
            return None if stored is None else self.parse(stored)
        return stored

    def same(self, a: object, b: object) -> bool:
        """Tell whether two values are the same. Each may be typed or stored, and may be a list."""
        return bool(a == b or self.comparable(a) == self.comparable(b))

    def fits_example(self, given: Any, stored: Any) -> bool:
        """Tell whether a person who typed the one value meant the other."""
        if not self.is_text:
            return self.same(given, stored)
        if self.is_markup or len(str(given)) > 2 * SHORT:  # A copy may lose bullets and the like.
            return len({NormalizedValue.of_text(str(one)).key for one in (given, stored)}) == 1
        return as_typed(str(given)) == as_typed(str(stored))

    def key(self, stored: Any, *, match_case: bool) -> Any:
        """Return the form in which a value identifies its record."""
        return self.comparable(stored)

    def column_type(self, stored: Sequence[Any]) -> str | None:
        """Return the SQL type for these values. Any that was stored as another type needs text."""
        return self.sql_type if all(re.fullmatch(self.pattern, str(v)) for v in stored) else None

    # Checking

    def faults(self, subject: "Subject") -> Iterator[str]:
        """Yield each sure reason why a node is not what its field means. One quarantines it."""
        element = subject.node.element
        if element is not None and any(map(is_struck, lineage(element))):
            yield "is struck out"

    def doubts(self, subject: "Subject") -> Iterator[str]:
        """Yield each mere suspicion about a node. One is enough to refuse a new selector."""
        yield from ()

    def is_stated(self, subject: "Subject") -> bool:
        """Tell whether structured data confirms the node's value so well as to outweigh doubts."""
        return False

    def objections(
        self, new: Sequence["Sample"], old: Sequence["Sample"]
    ) -> Iterator[tuple["Sample", str]]:
        """Yield what is wrong with a new selector's values, seen beside the known-good ones."""
        yield from ()

    def unit(self, node: Node, beside: str, context: Context) -> str:
        """Name the unit that the node, or else the text beside it, gives. "/" means "or"."""
        return ""

    def is_shown(self, stored: Any, page: Page) -> bool:
        """Tell whether the page plainly shows this stored value."""
        return False

    def is_excused_by(self, lines: Sequence[str], former: Any) -> bool:
        """Tell whether a record's text says why it no longer has its former value."""
        return False

    def restates(self, value: Any, exact: Any) -> bool:
        """Tell whether a value is only a vaguer way to write another."""
        return False

    def is_far(self, before: Any, after: Any) -> bool:
        """Tell whether two stored values differ by more than an ordinary update explains."""
        return not self.same(before, after)

    def shift(self, changes: Sequence[tuple[Any, Any]]) -> str | None:
        """Describe how many records' values changed together, if no site would do that."""
        return None

    def item_fault(self, given: Any, value: Any, usual: Sequence[Any]) -> str | None:
        """Say what is wrong with what a spider gave, which was read as `value`."""
        return "can no longer be read" if value is None else None

    # Learning

    def normalize(self, value: Typed) -> NormalizedValue:
        """Reduce a value to what tells it from others."""
        return NormalizedValue(str(value), frozenset([str(value)]))

    def could_be(self, text: str) -> bool:
        """Take a cheap first look at a text, since reading a whole page's texts takes seconds."""
        return 0 < len(text) <= SHORT and bool(self.hint.search(text))

    def may_be_in(self, attribute: str) -> bool:
        """Tell whether an attribute of this name may hold a value."""
        return bool(MACHINE_READABLE.fullmatch(attribute))

    def is_fragment(self, element: HtmlElement, page: Page) -> bool:
        """Tell whether the element's text is only a part of a value."""
        return False

    def cuts(self, text: str) -> Iterable[str]:
        """Return regexes that each take one value out of a text that holds several things."""
        return ()

    def other_meanings(self, words: str) -> frozenset[Hashable]:
        """Return what a name or a label says that a value is, if not the usual thing."""
        return frozenset()

    def currentness(self, words: str) -> int:
        """Return 1 if a name means today's value, -1 if an earlier one, and otherwise 0."""
        return 0

    def reads_all(self, name: str, values: Sequence[Any]) -> bool:
        """Tell whether each of a spider's values can be read as this type. This serves `fit`."""
        context = Context(Page("http://localhost/", b"<p>"), meaning=name)
        with suppress(NoValue):
            return all(self.read_item(value, context) is not None for value in values)
        return False


def as_typed(text: str) -> str:
    """Drop what a keyboard or a style sheet changes: spaces, case, and typographic signs."""
    return "".join(unicodedata.normalize("NFKC", text).casefold().translate(KEYBOARD).split())


def mostly(values: Sequence[Any], test: Callable[[str], object]) -> bool:
    """Tell whether nearly all of a spider's values pass a test."""
    return sum(bool(test(str(value))) for value in values) >= MOSTLY * len(values)
