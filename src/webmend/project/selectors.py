"""`v<N>.yaml` under `selectors/` says where a family's values and links are on its pages."""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from decimal import Decimal
from functools import cached_property
from itertools import accumulate
from typing import Annotated, Any, Literal, Self

import jmespath
from cssselect import SelectorError
from lxml import etree
from parsel import css2xpath
from pydantic import (
    AfterValidator,
    SerializerFunctionWrapHandler,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)
from pydantic import Field as Setting

from webmend.page.embedded import Document
from webmend.page.xml_names import without_namespaces
from webmend.project.base import OR_A_STRING, Model, Pattern, Stored, invalid, suggest
from webmend.project.paging import NEXT, Paging
from webmend.project.schema import Field
from webmend.project.templates import Template

MAX_LENGTH = 1000
MAX_NESTING = 8  # Each level of predicates can double the work, even on an empty page.
WAIVABLE = ("semantics", "provenance")
CLEANUPS = ("split", "strip", "replace", "map", "join")
NESTING = ("rows", "fields")
NAMESPACES = {"re": "http://exslt.org/regular-expressions"}
# libxml2 notices an unknown function only on a page that reaches the call.
FUNCTIONS = frozenset(
    re.findall(
        r"\S+",
        """last position count id local-name namespace-uri name string concat starts-with contains
        substring-before substring-after substring string-length normalize-space translate boolean
        not true false lang number sum floor ceiling round text node comment and or div mod
        has-class re:test re:match re:replace""",
    )
)
LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"")
CALL = re.compile(r"([A-Za-z][\w-]*(?::[\w-]+)?)\s*\(")


def _xpath(value: str) -> str:
    bare = LITERAL.sub("''", value)
    if max(accumulate((sign == "[") - (sign == "]") for sign in bare), default=0) > MAX_NESTING:
        raise invalid(f"predicates are nested more than {MAX_NESTING} deep", "write a simpler one")
    for name in CALL.findall(bare):
        if name not in FUNCTIONS:
            raise invalid(f"XPath 1.0 has no function {name}()", suggest(name, FUNCTIONS))
    try:
        etree.XPath(without_namespaces(value), namespaces=NAMESPACES)(etree.Element("html"))
    except (etree.XPathError, ValueError, TypeError, re.error) as error:
        fix = "check its brackets and quotes; a CSS selector is written {css: ...}"
        raise invalid(f"invalid XPath {value!r}: {error}", fix) from None
    return value


def _css(value: str) -> str:
    try:
        css2xpath(value)
    except SelectorError as error:
        fix = "correct it, and quote it if it holds '#'"
        raise invalid(f"invalid CSS selector {value!r}: {error}", fix) from None
    return value


def _jmespath(value: str) -> str:
    try:
        jmespath.compile(value)
    except ValueError:
        fix = 'write a path such as product.offers[0].price, with "double quotes" on odd keys'
        raise invalid(f"invalid JMESPath {value!r}", fix) from None
    return value


Short = Annotated[str, Setting(max_length=MAX_LENGTH)]
Text = Annotated[Short, Setting(min_length=1)]
XPath = Annotated[Short, AfterValidator(_xpath)]


class Selector(Model):
    """A selector says where one thing is on a page. In a file, a bare string is an XPath."""

    model_config = OR_A_STRING

    column: Short | None = Setting(
        None, description="The head of a table's column, for a row's cell"
    )
    xpath: XPath | None = None
    css: Annotated[Short, AfterValidator(_css)] | None = None
    in_: XPath | None = Setting(None, alias="in", description="The node that holds the JSON")
    json_: Annotated[Short, AfterValidator(_jmespath)] | None = Setting(None, alias="json")
    regex: Pattern | None = Setting(None, description="Keeps the first group, or the whole match")
    scale: Decimal | None = Setting(None, gt=0, description="0.01 for an amount given in cents")
    split: Text | None = Setting(None, description="Makes several matches of one")
    strip: Text | None = Setting(None, description="A prefix to take off")
    replace: dict[Text, str | None] | None = Setting(None, description="Old and new text")
    map: dict[Text, str | None] | None = Setting(None, description="The value for a whole text")
    join: Short | None = Setting(None, description="Makes one match of all, with this between")
    page: Literal["url"] | None = Setting(None, description="The page's own URL")
    constant: Text | None = Setting(None, description="The same value in every record")
    rows: "Selector | None" = Setting(None, description="One nested record for each match")
    fields: "dict[str, Selector] | None" = Setting(None, description="Relative to those rows")

    def __hash__(self) -> int:
        return hash((self.column, self.xpath, self.css, self.in_, self.json_, self.regex))

    @property
    def cleanups(self) -> dict[str, Any]:
        return {key: given for key in CLEANUPS if (given := getattr(self, key)) is not None}

    @property
    def bare(self) -> Self:
        """Return the selector without its clean-ups."""
        return self.model_copy(update=dict.fromkeys(CLEANUPS)) if self.cleanups else self

    @property
    def is_given(self) -> bool:
        """Tell whether the value comes from elsewhere than the page's content."""
        return bool(self.page or self.constant)

    @model_validator(mode="before")
    @classmethod
    def _bare_xpath(cls, data: Any) -> Any:
        return {"xpath": data} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [source for source in (self.xpath, self.css, self.json_) if source]
        if self.rows or self.fields is not None:
            if not (self.rows and self.fields) or any(v for k, v in self if k not in NESTING):
                raise invalid(
                    "a nested record has two keys", "give rows: and fields:, and no other"
                )
            return self
        if self.constant and any(value for key, value in self if key != "constant"):
            raise invalid("a constant stands alone", "take out the other keys")
        if self.page and (sources or self.column):
            raise invalid("a selector needs one source", "give page: url alone, or with regex")
        if len(sources) > 1 or not (sources or self.regex or self.column or self.is_given):
            raise invalid("a selector needs one source", "give one of xpath, css and json")
        if self.column and self.json_:
            raise invalid("'column' only reads HTML tables", "use it alone, or with xpath or css")
        if self.map and self.scale:
            raise invalid("scale would change the values of map too", "use replace: in its place")
        if self.in_ and not self.json_:
            raise invalid("'in' only says where JSON is", "add json: with a JMESPath", "in")
        return self

    @model_serializer(mode="wrap")
    def _shortest(self, serialize: SerializerFunctionWrapHandler) -> Any:
        if isinstance(whole := serialize(self), str):  # Pydantic wraps a nested one twice.
            return whole
        data = {key: value for key, value in whole.items() if value is not None}
        return self.xpath if data.keys() == {"xpath"} else data

    @classmethod
    def into(cls, document: Document, path: str) -> Self:
        """Make the selector for a JMESPath in one of a page's JSON documents."""
        return cls.model_validate({"in": document.holder, "json": path})

    def __str__(self) -> str:
        return _inline(self.model_dump(mode="json", by_alias=True))


class NestedRows(Selector):
    """This gives the matches within each match of `outer`. No file holds one."""

    outer: Selector

    @classmethod
    def of(cls, rows: Selector, outer: Selector | None) -> Selector:
        return cls.model_construct(**dict(rows), outer=outer) if outer else rows


NO_ROWS = Selector.model_construct(xpath="/..")


def _inline(data: Any) -> str:
    if not isinstance(data, dict):
        return str(data)
    shown = ((k, repr(v) if k in CLEANUPS and isinstance(v, str) else v) for k, v in data.items())
    return "{" + ", ".join(f"{key}: {_inline(value)}" for key, value in shown) + "}"


class Waiver(Model):
    """A waiver is a person's decision that one check is wrong about one field's selector."""

    field: str
    check: Literal["semantics", "provenance"]
    reason: Short = Setting(description="Why the check is wrong here, for the reviewer")

    @field_validator("check", mode="before")
    @classmethod
    def _can_be_waived(cls, value: Any) -> Any:
        if value == "schema":
            fix = "if the field may be missing, say so with required: in schema.yaml"
            raise invalid("the schema check cannot be waived", fix)
        if value not in WAIVABLE:
            raise invalid(
                f"'{value}' is no check that can be waived", suggest(str(value), WAIVABLE)
            )
        return value

    @model_validator(mode="before")
    @classmethod
    def _has_a_reason(cls, data: Any) -> Any:
        if not isinstance(data, dict | cls):
            raise invalid("a waiver has three keys", "write {field: ..., check: ..., reason: ...}")
        if isinstance(data, dict) and not str(data.get("reason") or "").strip():
            raise invalid("a waiver needs a reason", "add reason: and say why the check is wrong")
        return data


class FollowRequest(Template):
    """This is made for each match under the same name in `follow`, or else for each record."""

    submit: Selector | None = Setting(None, description="A form of the page, sent with its inputs")

    @model_validator(mode="after")
    def _says_what_to_send(self) -> Self:
        if self.submit and (self.url or self.json_ is not None):
            raise invalid("a page's form has its own address", "give submit: with only form:")
        if not (self.submit or self.url) and self.form is None and self.json_ is None:
            raise invalid("the request is empty", "give url:, form:, json: or submit:")
        return self

    @cached_property
    def digest(self) -> str:
        return super().digest + ("-submit" if self.submit else "")


class Layout(Model):
    """A layout is one way in which a family's pages are built."""

    when: Selector | None = None
    since: datetime | None = Setting(None, description="Only for pages fetched from then on")
    scope: Selector | None = Setting(None, description="The main block, for the provenance check")
    rows: Selector | None = Setting(None, description="One record for each match")
    fields: dict[str, Selector] = {}
    follow: dict[str, Selector] = {}
    requests: dict[str, FollowRequest] = Setting({}, description="Links that have to be built")
    paging: Paging | None = None
    waivers: list[Waiver] = Setting([], description="Checks that a person has found wrong here")

    @field_validator("since")
    @classmethod
    def _utc_by_default(cls, value: datetime | None) -> datetime | None:
        return value.replace(tzinfo=UTC) if value and not value.tzinfo else value

    @model_validator(mode="after")
    def _columns_have_rows(self, info: ValidationInfo) -> Self:
        """Check a file's layout. One that a search is still putting together may lack its rows."""
        in_rows = self.fields.values() if self.rows else ()
        on_the_page = (self.when, self.scope, self.rows, *self.follow.values())
        for selector in (*on_the_page, *self.fields.values()) if info.context else ():
            if selector and selector.column and selector not in in_rows:
                fix = "use it for a field, in a layout whose rows: are a table's <tr> elements"
                raise invalid(f"the column '{selector.column}' is read without a row", fix)
        return self

    @model_validator(mode="after")
    def _waivers_name_its_fields(self) -> Self:
        for index, waiver in enumerate(self.waivers):
            if waiver.field not in self.fields:
                problem = f"this layout has no field '{waiver.field}' to waive a check for"
                raise invalid(
                    problem, suggest(waiver.field, self.fields), "waivers", index, "field"
                )
            if (waiver.field, waiver.check) in [(w.field, w.check) for w in self.waivers[:index]]:
                problem = f"the {waiver.check} check of '{waiver.field}' is waived twice"
                raise invalid(problem, "keep one of the two", "waivers", index)
        return self

    @model_validator(mode="after")
    def _paging_has_what_it_needs(self, info: ValidationInfo) -> Self:
        if not (self.paging and info.context):
            return self
        if NEXT in self.requests:
            raise invalid(f"paging gives the link '{NEXT}'", "rename this one", "requests", NEXT)
        if self.paging.cursor and NEXT not in self.follow:
            fix = f"say where it is, as follow: {{{NEXT}: {{json: ...}}}}"
            raise invalid("nothing reads the cursor", fix, "paging")
        if self.paging.offset and not (self.rows or self.paging.step):
            raise invalid("there are no rows to count", "give the page's size as step:", "paging")
        return self

    @model_validator(mode="after")
    def _only_fields_have_values(self) -> Self:
        nested = (selector.rows for selector in self.fields.values())
        for selector in (self.when, self.scope, self.rows, *self.follow.values(), *nested):
            if selector and (selector.fields or selector.constant):
                raise invalid(f"{selector} is only for a field", "move it under fields:")
        return self

    def is_built(self, link: str) -> bool:
        """Tell whether a link is made from values, so that its matches are no addresses."""
        return link in self.requests or bool(self.paging and link == NEXT)

    def nested(self, name: str) -> "Layout":
        """Return the layout that reads a nested field's rows, with this one's guards and scope."""
        own = self.fields.get(name)
        fields = (own and own.fields) or {}
        waivers = (w for w in self.waivers if w.field == name)
        return Layout.model_construct(
            when=self.when,
            since=self.since,
            scope=self.scope,
            rows=NestedRows.of(own.rows, self.rows) if own and own.rows else NO_ROWS,
            fields=fields,
            waivers=[w.model_copy(update={"field": inner}) for w in waivers for inner in fields],
        )

    def waived(self, field: str) -> list[str]:
        """Return the names of the checks that are waived for a field."""
        return [waiver.check for waiver in self.waivers if waiver.field == field]

    def unguarded(self) -> Self:
        """Return a copy that reads any page, and the whole of it."""
        return self.model_copy(update={"when": None, "since": None, "scope": None})

    def with_selectors(self, rows: Selector | None, fields: dict[str, Selector]) -> Self:
        """Replace the selectors. A waiver ends with the selector that it was written for."""
        kept = [w for w in self.waivers if fields.get(w.field) == self.fields[w.field]]
        waivers = kept if rows == self.rows else []
        return self.model_copy(update={"rows": rows, "fields": fields, "waivers": waivers})


class Selectors(Stored):
    """This is one immutable version. A page uses only the first layout whose guards hold."""

    layouts: list[Layout] = Setting(min_length=1)

    @model_validator(mode="after")
    def _fields_are_in_the_schema(self, info: ValidationInfo) -> Self:
        known = (info.context or {}).get("fields")
        for index, layout in enumerate(self.layouts):
            if known is not None:
                _check_names(layout.fields, known, "layouts", index, "fields")
            for name, request in layout.requests.items():
                if known is not None:
                    names = [*known, name] if name in layout.follow else known
                    request.check(names, "layouts", index, "requests", name)
        return self


def _check_names(
    selectors: Mapping[str, Selector], known: Mapping[str, Field], *at: str | int
) -> None:
    for name, selector in selectors.items():
        if name not in known:
            other = f", or: {suggest(name, known)}" if known else ""
            fix = f"add it to schema.yaml{other}"
            raise invalid(f"the schema has no field '{name}'", fix, *at, name)
        if (nested := known[name].fields) and selector.fields:
            _check_names(selector.fields, nested, *at, name, "fields")
        elif selector.fields:
            raise invalid(
                f"'{name}' is not a record", "give it type: record in schema.yaml", *at, name
            )
        elif nested:
            raise invalid(f"'{name}' is a record", "give it rows: and fields:", *at, name)
