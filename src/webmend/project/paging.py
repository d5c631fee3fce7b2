"""A layout's `paging` says how to ask for a list's next page where no plain link leads to it."""

from typing import Any, Self

from pydantic import Field as Setting
from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from webmend.project.base import OR_A_STRING, Model, invalid

NEXT = "next"  # the name of the link that `paging` gives
NUMBER = "{n}"
LINK_HEADER = "link_header"


class Paging(Model):
    """The next page is the same request, with one parameter of its body or its query changed."""

    model_config = OR_A_STRING

    page: str | None = Setting(None, description="The page number's parameter, or /page/{n}/")
    offset: str | None = Setting(None, description="The parameter that counts the rows so far")
    cursor: str | None = Setting(None, description="The parameter that gets follow.next's value")
    link_header: bool = False
    first: int | None = Setting(
        None, ge=0, description="Where the first page does not say: 1, or 0"
    )
    step: int | None = Setting(None, ge=1, description="1, or for an offset the page's rows")

    @model_validator(mode="before")
    @classmethod
    def _bare_word(cls, data: Any) -> Any:
        if isinstance(data, str) and data != LINK_HEADER:
            fix = f"write {LINK_HEADER}, or {{page: NAME}}, {{offset: NAME}} or {{cursor: NAME}}"
            raise invalid(f"there is no paging '{data}'", fix)
        return {LINK_HEADER: True} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(map(bool, (self.page, self.offset, self.cursor, self.link_header))) != 1:
            fix = f"give one of page, offset, cursor and {LINK_HEADER}"
            raise invalid("paging needs one kind", fix)
        if not self.counter and (self.first is not None or self.step):
            raise invalid("only a page number or an offset counts", "leave out first: and step:")
        if self.counter and "{" in self.counter and self.counter.count(NUMBER) != 1:
            fix = f"name a parameter, or write a part of the path such as '/page/{NUMBER}/'"
            raise invalid(f"'{self.counter}' has no place for the number", fix)
        return self

    @model_serializer(mode="wrap")
    def _shortest(self, serialize: SerializerFunctionWrapHandler) -> Any:
        return LINK_HEADER if self.link_header else serialize(self)

    @property
    def counter(self) -> str | None:
        return self.page or self.offset
