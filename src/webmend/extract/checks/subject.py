"""One node under examination, with all that the checks may know about it."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from webmend.extract.checks.places import Place
from webmend.extract.checks.witness import testimony
from webmend.extract.page import Page
from webmend.extract.results import Node, Typed
from webmend.extract.values.amounts import Amount
from webmend.extract.values.context import Context, NoValue
from webmend.extract.values.price import amount_of, value_of
from webmend.extract.values.roles import Role, roles_named
from webmend.project.schema import Field


@dataclass
class Subject:
    node: Node
    field: Field
    page: Page
    row: Node | None = None
    scope: Sequence[Node] = ()
    locale: str | None = None

    @cached_property
    def place(self) -> Place | None:
        """None for what has no place in the page's body: JSON, and the document's head."""
        element = self.node.element
        if element is None or element.tag in ("script", "html", "body"):
            return None
        if next(element.iterancestors("head"), None) is not None:
            return None
        return Place(element, self.page, self.row.element if self.row else None)

    @property
    def is_text(self) -> bool:
        """Whether it is there to be seen, unlike an attribute or a <meta> tag."""
        element = self.node.element
        is_markup = element is not None and element.tag not in ("meta", "link", "input", "script")
        return is_markup and not self.node.attribute

    @property
    def wanted(self) -> frozenset[Role]:
        """What the field asks for, if that is not the price to pay."""
        return roles_named(self.field.meaning)

    @property
    def context(self) -> Context:
        return Context(self.page, self.locale, None, self.field.meaning)

    @cached_property
    def amount(self) -> Amount | None:
        if self.field.type != "price":
            return None
        try:
            return amount_of(self.node, self.context)
        except NoValue:
            return None

    @cached_property
    def value(self) -> Decimal | None:
        try:
            return value_of(self.amount, self.context) if self.amount else None
        except NoValue:
            return None

    @cached_property
    def testimony(self) -> list[Typed]:
        return testimony(self.field, self.page)

    @property
    def is_vouched_for(self) -> bool:
        """Whether the page's structured data states this very price."""
        return self.value is not None and self.value in self.testimony
